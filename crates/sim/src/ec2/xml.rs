//! Writing replies.

use jiff::Timestamp;
use quick_xml::escape::escape;

use super::{Action, ApiError};

const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
const EC2_NAMESPACE: &str = "http://ec2.amazonaws.com/doc/2016-11-15/";
const STS_NAMESPACE: &str = "https://sts.amazonaws.com/doc/2011-06-15/";

/// A run of XML elements.
#[derive(Default)]
pub(super) struct Xml(pub String);

impl Xml {
    pub fn raw(&mut self, xml: &str) -> &mut Self {
        self.0.push_str(xml);
        self
    }

    pub fn nest(&mut self, name: &str, fill: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        fill(self.raw("<").raw(name).raw(">")).raw("</").raw(name).raw(">")
    }

    pub fn text(&mut self, name: &str, value: impl ToString) -> &mut Self {
        match value.to_string().as_str() {
            "" => self.raw("<").raw(name).raw("/>"),
            text => self.nest(name, |xml| xml.raw(&escape(text))),
        }
    }

    pub fn optional(&mut self, name: &str, value: Option<impl ToString>) -> &mut Self {
        match value {
            Some(value) => self.text(name, value),
            None => self,
        }
    }

    /// EC2 gives whole seconds, with three zeros after them.
    pub fn time(&mut self, name: &str, time: Timestamp) -> &mut Self {
        self.text(name, time.strftime("%Y-%m-%dT%H:%M:%S.000Z"))
    }

    /// A list, each of whose members is an `item`.
    pub fn items<T>(
        &mut self,
        name: &str,
        items: impl IntoIterator<Item = T>,
        fill: impl Fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        let mut items = items.into_iter().peekable();
        if items.peek().is_none() {
            return self.text(name, "");
        }
        self.nest(name, |xml| items.fold(xml, |xml, item| xml.nest("item", |xml| fill(xml, item))))
    }
}

pub(super) fn success(action: Action, request_id: &str, Xml(members): Xml) -> String {
    let (namespace, metadata) = if action.is_sts() {
        (STS_NAMESPACE, format!("<ResponseMetadata><RequestId>{request_id}</RequestId></ResponseMetadata>"))
    } else {
        (EC2_NAMESPACE, format!("<requestId>{request_id}</requestId>"))
    };
    format!("{DECLARATION}<{action}Response xmlns=\"{namespace}\">\n    {metadata}\n    {members}\n</{action}Response>")
}

pub(super) fn error(action: Action, request_id: &str, error: &ApiError) -> String {
    let mut details = Xml::default();
    let Xml(details) = details.text("Code", &error.code).text("Message", &error.message);
    if action.is_sts() {
        let blame = if error.status < 500 { "Sender" } else { "Receiver" };
        format!(
            "<ErrorResponse xmlns=\"{STS_NAMESPACE}\"><Error><Type>{blame}</Type>{details}</Error>\
             <RequestId>{request_id}</RequestId></ErrorResponse>"
        )
    } else {
        format!(
            "{DECLARATION}<Response><Errors><Error>{details}</Error></Errors>\
             <RequestID>{request_id}</RequestID></Response>"
        )
    }
}
