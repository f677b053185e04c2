//! Where the clouds are reached.

use reqwest::{Certificate, Url};

use crate::field::Invalid;

pub(crate) const CA_BUNDLE: &str = "AWS_CA_BUNDLE";
const HCLOUD: &str = "HCLOUD_ENDPOINT";
const ROBOT: &str = "ROBOT_ENDPOINT";

/// Addresses that replace the clouds' own, and the certificates to trust.
#[derive(Clone, Debug)]
pub struct Endpoints {
    pub(crate) hcloud: Option<Url>,
    pub(crate) robot: Option<Url>,
    pub(crate) ec2: Option<Url>,
    pub(crate) sts: Option<Url>,
    /// Replaces the system's certificates.
    pub(crate) roots: Option<Vec<Certificate>>,
    /// Whether `HTTPS_PROXY` and its kin apply.
    pub(crate) use_proxy: bool,
}

impl Endpoints {
    /// Reads `HCLOUD_ENDPOINT`, `ROBOT_ENDPOINT`, `AWS_ENDPOINT_URL_EC2`, `AWS_ENDPOINT_URL_STS`,
    /// `AWS_ENDPOINT_URL` and `AWS_CA_BUNDLE`.
    pub fn from_env() -> Result<Self, Invalid> {
        Self::from_variables(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    }

    /// Sends every call straight to one address, whatever the environment says.
    pub fn at(url: &str) -> Result<Self, Invalid> {
        let url = parse_url("endpoint", url)?;
        let url = || Some(url.clone());
        Ok(Self { hcloud: url(), robot: url(), ec2: url(), sts: url(), roots: None, use_proxy: false })
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self, Invalid> {
        let variable = |name: &str| variable(name).filter(|value| !value.trim().is_empty());
        let sole = |name| variable(name).map(|url| parse_url(name, &url)).transpose();
        let url = |own| {
            let mut names = [own, "AWS_ENDPOINT_URL"].into_iter();
            names.find_map(|name| Some(parse_url(name, &variable(name)?))).transpose()
        };
        Ok(Self {
            hcloud: sole(HCLOUD)?,
            robot: sole(ROBOT)?,
            ec2: url("AWS_ENDPOINT_URL_EC2")?,
            sts: url("AWS_ENDPOINT_URL_STS")?,
            roots: variable(CA_BUNDLE).as_deref().map(read_roots).transpose()?,
            use_proxy: true,
        })
    }
}

fn parse_url(field: &str, text: &str) -> Result<Url, Invalid> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Invalid::new(field, "must be a URL that starts with https:// or http://"))
}

fn read_roots(path: &str) -> Result<Vec<Certificate>, Invalid> {
    let pem = std::fs::read(path).map_err(|error| Invalid::new(CA_BUNDLE, format!("cannot read {path}: {error}")))?;
    let roots = Certificate::from_pem_bundle(&pem).ok().filter(|roots| !roots.is_empty());
    roots.ok_or_else(|| Invalid::new(CA_BUNDLE, format!("{path} must hold PEM certificates")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> Result<Endpoints, Invalid> {
        Endpoints::from_variables(|name| variables.iter().find(|(key, _)| *key == name).map(|(_, url)| (*url).into()))
    }

    #[test]
    fn a_service_s_own_variable_outranks_the_general_one_unless_it_is_blank() {
        let Endpoints { ec2, sts, .. } = read(&[
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:1"),
            ("AWS_ENDPOINT_URL_EC2", "http://127.0.0.1:2\r\n"),
            ("AWS_ENDPOINT_URL_STS", " "),
        ])
        .unwrap();
        assert_eq!([ec2, sts].map(|url| url.unwrap().port()), [Some(2), Some(1)]);
    }

    #[test]
    fn a_bad_variable_is_named() {
        let empty = tempfile::NamedTempFile::new().unwrap();
        for variable in [("AWS_ENDPOINT_URL_STS", "localhost:4566"), (CA_BUNDLE, empty.path().to_str().unwrap())] {
            assert_eq!(read(&[variable]).unwrap_err().field, variable.0);
        }
    }
}
