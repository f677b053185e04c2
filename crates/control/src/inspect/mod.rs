//! The reads and the one destructive act behind the commands for people. None of it needs a running controller.

mod cloud;
mod project;
mod removal;
mod snapshot;
mod strays;
mod survey;

use herdsman_api::Object;
use herdsman_api::core::Node;
use herdsman_plan::fault::CloudError;
use http::StatusCode;

pub use self::removal::{Condemned, Progress};
pub use self::snapshot::{Hetzner, Live, Snapshot};
pub use self::strays::{NodeSight, Stray};
pub use self::survey::{Survey, Unsearched};
use crate::cluster::{ApiError, Cluster, ConnectError, Filter, Listing, Source};

/// Where the Nodes are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target<C = Source> {
    /// Nobody has said, so they are looked for beside the Machines.
    Assumed,
    /// In this cluster.
    Given(C),
    /// The machines join no cluster.
    None,
}

/// Why a command cannot do its work.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A kubeconfig cannot be used.
    #[error("the {0} cannot be used: {1}")]
    Connect(&'static str, ConnectError),
    /// The cluster does not serve a kind.
    #[error(
        "this cluster has no {0}: check --context, or install the definitions with: herdsman crds [mcm|caph] | kubectl apply -f -"
    )]
    NoDefinition(&'static str),
    /// A request to Kubernetes failed.
    #[error("cannot {0}: {words}", words = in_words(.1))]
    Api(String, ApiError),
    /// A call to the cloud failed.
    #[error(transparent)]
    Cloud(#[from] CloudError),
    /// What was asked for is not possible, or not safe.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    fn of(verb: &str, what: &str) -> impl FnOnce(ApiError) -> Self {
        let act = format!("{verb} {what}");
        move |error| Self::Api(act, error)
    }

    fn is_forbidden(&self) -> bool {
        matches!(self, Self::Api(_, error) if error.is(StatusCode::FORBIDDEN))
    }
}

fn in_words(error: &ApiError) -> String {
    match error {
        ApiError::Unanswered(why) => format!("the API server does not answer: {why}"),
        error if error.is(StatusCode::UNAUTHORIZED) => "the API server refuses the kubeconfig's credentials".into(),
        error => error.to_string(),
    }
}

/// A person's view of the machines in one namespace, or in all.
pub struct Inspector {
    control: Cluster,
    target: Target<Cluster>,
    /// Empty for all.
    namespace: String,
}

impl Inspector {
    /// Reads the kubeconfigs. The namespace is empty for all, and that of the context if it is `None`.
    pub async fn connect(control: &Source, target: Target, namespace: Option<String>) -> Result<Self, Error> {
        let control = Cluster::connect(control).await.map_err(|error| Error::Connect("kubeconfig", error))?;
        let target = match target {
            Target::Assumed => Target::Assumed,
            Target::None => Target::None,
            Target::Given(source) => Target::Given(
                Cluster::connect(&source).await.map_err(|error| Error::Connect("target kubeconfig", error))?,
            ),
        };
        let namespace = namespace.unwrap_or_else(|| control.default_namespace().into());
        Ok(Self { control, target, namespace })
    }

    /// The namespace in view, unless all are.
    pub fn namespace(&self) -> Option<&str> {
        Some(self.namespace.as_str()).filter(|namespace| !namespace.is_empty())
    }

    /// Reads a Node. Without a target cluster there is none.
    pub async fn node(&self, name: &str) -> Result<Option<Node>, Error> {
        let Some(target) = self.target() else { return Ok(None) };
        target.get("", name).await.map_err(Error::of("read Node", name))
    }

    fn target(&self) -> Option<&Cluster> {
        match &self.target {
            Target::Assumed => Some(&self.control),
            Target::Given(cluster) => Some(cluster),
            Target::None => None,
        }
    }
}

async fn list<T: Object>(cluster: &Cluster, filter: &Filter) -> Result<Listing<T>, Error> {
    let error = match cluster.list(filter).await {
        Ok(listing) => return Ok(listing),
        Err(error) => error,
    };
    // Rights are checked first, so a kind that is not installed can be forbidden too.
    let is_custom = T::KIND.api_version.contains('/');
    let is_absent = error.is(StatusCode::NOT_FOUND)
        || (is_custom && error.is(StatusCode::FORBIDDEN) && cluster.serves(T::KIND).await == Ok(false));
    Err(if is_absent { Error::NoDefinition(T::KIND.plural) } else { Error::of("list", T::KIND.plural)(error) })
}

/// What could be read of the two APIs, and why one that is installed is left out.
fn either_api<T>(mcm: Result<Vec<T>, Error>, caph: Result<Vec<T>, Error>) -> Result<(Vec<T>, Option<String>), Error> {
    match (mcm, caph) {
        (Ok(mcm), Ok(caph)) => Ok((mcm.into_iter().chain(caph).collect(), None)),
        (Err(Error::NoDefinition(_)), Err(Error::NoDefinition(_))) => {
            Err(Error::NoDefinition("machines of either API"))
        }
        (Err(Error::NoDefinition(_)), other) | (other, Err(Error::NoDefinition(_))) => Ok((other?, None)),
        (Ok(read), Err(error)) | (Err(error), Ok(read)) if error.is_forbidden() && !read.is_empty() => {
            Ok((read, Some(error.to_string())))
        }
        (Err(error), _) | (_, Err(error)) => Err(error),
    }
}
