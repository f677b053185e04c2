//! Asking API servers which permissions are missing. A review stores nothing.

use herdsman_api::Kind;
use serde::Serialize;
use serde_json::{Value, json};

use crate::cluster::{ApiError, Cluster};
use crate::grants::{Grant, Place};

const API: &str = "authorization.k8s.io/v1";
const OF_SELF: Kind = Kind { api_version: API, name: "SelfSubjectAccessReview", plural: "selfsubjectaccessreviews" };
const OF_ANOTHER: Kind = Kind { api_version: API, name: "SubjectAccessReview", plural: "subjectaccessreviews" };

/// Permissions on one resource that are missing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Lack {
    /// Where they are needed.
    pub place: Place,
    /// The namespace; empty for the whole cluster.
    pub namespace: String,
    /// The API group.
    pub group: &'static str,
    /// The plural, with a slash before a subresource.
    pub resource: String,
    /// What is not allowed.
    pub verbs: Vec<&'static str>,
}

/// The cluster and namespace of a place, and the user to ask about there if that is not the kubeconfig's own.
pub type Venue<'a> = (&'a Cluster, &'a str, Option<&'a str>);

/// Finds the grants that are missing. Places without a venue are not in use.
pub async fn review<'a>(
    grants: &[Grant],
    venue_of: impl Fn(Place) -> Option<Venue<'a>>,
) -> Result<Vec<Lack>, ApiError> {
    let in_use = grants.iter().filter_map(|grant| Some((grant, venue_of(grant.place)?)));
    let reviews = in_use.flat_map(|(grant, venue)| grant.resources.iter().map(move |it| lack(grant, it, venue)));
    let lacks = futures::future::try_join_all(reviews).await?;
    Ok(lacks.into_iter().filter(|lack| !lack.verbs.is_empty()).collect())
}

async fn lack(grant: &Grant, resource: &str, (cluster, namespace, user): Venue<'_>) -> Result<Lack, ApiError> {
    let (plural, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let names = if grant.resource_names.is_empty() { &[""][..] } else { &grant.resource_names };
    let ([group], mut verbs) = (grant.api_groups, Vec::new());
    for (&verb, name) in grant.verbs.iter().flat_map(|verb| names.iter().map(move |name| (verb, name))) {
        let attributes = json!({
            "namespace": namespace, "group": group, "resource": plural, "subresource": subresource, "name": name, "verb": verb,
        });
        if !verbs.contains(&verb) && !is_allowed(cluster, user, attributes).await? {
            verbs.push(verb);
        }
    }
    Ok(Lack { place: grant.place, namespace: namespace.into(), group, resource: resource.into(), verbs })
}

async fn is_allowed(cluster: &Cluster, user: Option<&str>, attributes: Value) -> Result<bool, ApiError> {
    let (kind, mut spec) = match user {
        None => (OF_SELF, json!({})),
        Some(user) => (OF_ANOTHER, json!({"user": user, "groups": groups_of(user)})),
    };
    spec["resourceAttributes"] = attributes;
    let answer = cluster.post(kind, "", json!({"apiVersion": API, "kind": kind.name, "spec": spec})).await?;
    Ok(serde_json::from_slice::<Value>(&answer)?["status"]["allowed"] == true)
}

/// The groups that authentication would add.
fn groups_of(user: &str) -> Vec<String> {
    let namespace = user.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split(':').next());
    let of_account = namespace.map(|it| ["system:serviceaccounts".into(), format!("system:serviceaccounts:{it}")]);
    of_account.into_iter().flatten().chain(["system:authenticated".into()]).collect()
}
