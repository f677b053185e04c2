use herdsman_api::caph::{
    HetznerBareMetalHost, HetznerBareMetalMachine, HetznerBareMetalMachineTemplate, HostSelector, Image, InstallImage,
};
use herdsman_api::{StringMap, label};

use super::server::{REPLACE, image_command, image_url};
use super::{Remark, Rules, Verdict};
use crate::remote::ImageSource;

impl Rules for HetznerBareMetalMachine {
    fn check(&self, verdict: &mut Verdict) {
        let install = &self.spec.install_image;
        if install.image_url_command.is_empty() {
            archive(install, verdict);
        } else {
            command(install, verdict);
        }
        selector(&self.spec.host_selector, verdict);
    }

    fn check_change(&self, old: &Self, verdict: &mut Verdict) {
        let (new, old) = (&self.spec, &old.spec);
        verdict.keep_fixed("spec.installImage", &new.install_image, &old.install_image, REPLACE);
        verdict.keep_fixed("spec.sshSpec", &new.ssh_spec, &old.ssh_spec, REPLACE);
        verdict.keep_fixed("spec.hostSelector", &new.host_selector, &old.host_selector, REPLACE);
        if !old.provider_id.is_empty() {
            verdict.keep_fixed("spec.providerID", &new.provider_id, &old.provider_id, REPLACE);
        }
    }
}

impl Rules for HetznerBareMetalMachineTemplate {
    const IS_ROTATED: bool = true;

    /// A ClusterClass may complete it with patches, so what a machine would be refused for is only pointed out.
    fn check(&self, verdict: &mut Verdict) {
        let machine = HetznerBareMetalMachine { spec: self.spec.template.spec.clone(), ..Default::default() };
        verdict.expect_of_copies(&machine);
    }

    fn check_change(&self, old: &Self, verdict: &mut Verdict) {
        verdict.keep_template(&self.spec, &old.spec);
    }
}

impl Rules for HetznerBareMetalHost {
    fn check_change(&self, old: &Self, verdict: &mut Verdict) {
        let remedy = "make another host for the other server";
        verdict.keep_fixed("spec.serverID", &self.spec.server_id, &old.spec.server_id, remedy);
    }
}

/// Objects to a new host if another stands for the same server: each would wipe what the other has installed.
pub fn host_clash<'a>(
    host: &HetznerBareMetalHost,
    known: impl IntoIterator<Item = &'a HetznerBareMetalHost>,
) -> Option<Remark> {
    let place = |host: &HetznerBareMetalHost| format!("{}/{}", host.metadata.namespace, host.metadata.name);
    let server = host.spec.server_id;
    // The API server itself refuses a name that is taken, and `clusterctl move` counts on that very error.
    let other = known.into_iter().find(|other| other.spec.server_id == server && place(other) != place(host))?;
    let problem =
        format!("the host {} stands for server {server} already; keep only one", place(other).trim_matches('/'));
    Some(Remark { field: "spec.serverID".into(), problem })
}

fn archive(install: &InstallImage, verdict: &mut Verdict) {
    if !install.device_string_type.is_empty() {
        verdict.refuse("spec.installImage.deviceStringType", "only imageURLCommand uses it; remove it");
    }
    let Image { name, url, path } = &install.image;
    // A URL must be sound even where the path wins over it, for want of a name.
    let checked = ImageSource::of(name, url, path)
        .and_then(|source| if name.is_empty() { ImageSource::of("image", url, path) } else { Ok(source) });
    if let Err(bad) = checked {
        verdict.refuse(&format!("spec.{}", bad.field), bad.problem);
    }
}

fn command(install: &InstallImage, verdict: &mut Verdict) {
    image_command("spec.installImage.imageURLCommand", &install.image_url_command, verdict);
    image_url("spec.installImage.image.url", &install.image.url, verdict);
    for (field, value) in [("name", &install.image.name), ("path", &install.image.path)] {
        if !value.is_empty() {
            verdict.refuse(&format!("spec.installImage.image.{field}"), "imageURLCommand takes only a url; remove it");
        }
    }
}

fn selector(selector: &HostSelector, verdict: &mut Verdict) {
    for (key, value) in &selector.match_labels {
        label("spec.hostSelector.matchLabels", key, std::slice::from_ref(value), verdict);
    }
    for (index, test) in selector.match_expressions.iter().enumerate() {
        let field = format!("spec.hostSelector.matchExpressions[{index}]");
        label(&field, &test.key, &test.values, verdict);
        if test.passes(&StringMap::new()).is_none() {
            let remedy =
                "use in or notin with values, = or != with one, gt or lt with one number, or exists or ! with none";
            verdict.refuse(&field, format_args!("the operator {:?} does not fit the values; {remedy}", test.operator));
        }
    }
}

fn label(field: &str, key: &str, values: &[String], verdict: &mut Verdict) {
    let bad_value = values.iter().map(String::as_str).find(|value| !value.is_empty() && !label::is_value(value));
    if let Some(bad) = if label::is_key(key) { bad_value } else { Some(key) } {
        let remedy = "use at most 63 letters and digits, with -_. between them";
        verdict.refuse(field, format_args!("no label can hold {bad:?}; {remedy}"));
    }
}
