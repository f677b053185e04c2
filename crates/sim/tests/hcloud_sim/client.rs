//! A bare HTTP client for the simulator.

use std::ops::Deref;

use herdsman_sim::hcloud::{Hcloud, HcloudConfig, IMAGE, SERVER_TYPE, TOKEN};
use http::{HeaderMap, Method};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Client {
    hcloud: Hcloud,
    http: reqwest::Client,
    token: &'static str,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Deref for Client {
    type Target = Hcloud;

    fn deref(&self) -> &Hcloud {
        &self.hcloud
    }
}

pub async fn start() -> Client {
    start_with(HcloudConfig::default()).await
}

pub async fn start_with(config: HcloudConfig) -> Client {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    Client { hcloud: Hcloud::start(config).await, http, token: TOKEN }
}

/// An object with some fields added or replaced.
pub fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

pub fn new_server(name: &str) -> Value {
    json!({"name": name, "server_type": SERVER_TYPE, "image": IMAGE})
}

impl Client {
    pub fn as_user(&self, token: &'static str) -> Self {
        Self { token, ..self.clone() }
    }

    pub async fn try_send(&self, method: Method, path: &str, body: Value) -> reqwest::Result<Reply> {
        let request = self.http.request(method, format!("{}{path}", self.endpoint())).bearer_auth(self.token);
        let response = if body.is_null() { request } else { request.body(body.to_string()) }.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Reply { status, headers, body: serde_json::from_slice(&response.bytes().await?).unwrap_or_default() })
    }

    pub async fn send(&self, method: Method, path: &str, body: Value) -> Reply {
        self.try_send(method, path, body).await.unwrap()
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send(Method::GET, path, Value::Null).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        self.send(Method::POST, path, body).await
    }

    pub async fn remove(&self, path: &str) -> Reply {
        self.send(Method::DELETE, path, Value::Null).await
    }

    pub async fn create_server(&self, name: &str, fields: Value) -> Reply {
        self.post("/servers", with(new_server(name), fields)).await
    }

    pub async fn tell_server(&self, id: u64, action: &str) -> Reply {
        self.post(&format!("/servers/{id}/actions/{action}"), Value::Null).await
    }

    pub async fn tell_balancer(&self, id: u64, action: &str, body: Value) -> Reply {
        self.post(&format!("/load_balancers/{id}/actions/{action}"), body).await
    }

    /// The action that a reply announced, as it is now.
    pub async fn action(&self, reply: &Reply) -> Value {
        self.get(&format!("/actions/{}", reply.id("action"))).await.body["action"].take()
    }
}

impl Reply {
    #[track_caller]
    pub fn ok(&self) -> &Value {
        assert!(self.status < 300, "{}", self.body);
        &self.body
    }

    #[track_caller]
    pub fn id(&self, kind: &str) -> u64 {
        self.ok()[kind]["id"].as_u64().unwrap()
    }

    /// The status, the error code, and the field that is blamed.
    pub fn error(&self) -> String {
        let text = |pointer| self.body.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        format!("{} {} {}", self.status, text("/error/code"), text("/error/details/fields/0/name")).trim().into()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    #[track_caller]
    pub fn names(&self, list: &str) -> Vec<&str> {
        self.ok()[list].as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap_or_default()).collect()
    }
}
