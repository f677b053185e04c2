use herdsman_api::caph::{HCloudMachine, HCloudMachineSpec, HCloudMachineTemplate};
use herdsman_api::label;
use url::Url;

use super::{Rules, Verdict};

pub(super) const REPLACE: &str = "replace the machine with one from a new template";

impl Rules for HCloudMachine {
    fn check(&self, verdict: &mut Verdict) {
        if self.metadata.name.len() > label::MAX_CHARS {
            let problem = format_args!("it becomes a label at Hetzner; use at most {} characters", label::MAX_CHARS);
            verdict.refuse("metadata.name", problem);
        }
        spec("spec", &self.spec, verdict);
    }

    fn check_change(&self, old: &Self, verdict: &mut Verdict) {
        let (new, old) = (&self.spec, &old.spec);
        verdict.keep_fixed("spec.type", &new.server_type, &old.server_type, REPLACE);
        verdict.keep_fixed("spec.imageName", &new.image_name, &old.image_name, REPLACE);
        verdict.keep_fixed("spec.imageURL", &new.image_url, &old.image_url, REPLACE);
        verdict.keep_fixed("spec.imageURLCommand", &new.image_url_command, &old.image_url_command, REPLACE);
        verdict.keep_fixed("spec.sshKeys", &new.ssh_keys, &old.ssh_keys, REPLACE);
        verdict.keep_fixed("spec.placementGroupName", &new.placement_group_name, &old.placement_group_name, REPLACE);
    }
}

impl Rules for HCloudMachineTemplate {
    const IS_ROTATED: bool = true;

    fn check(&self, verdict: &mut Verdict) {
        spec("spec.template.spec", &self.spec.template.spec, verdict);
    }

    fn check_change(&self, old: &Self, verdict: &mut Verdict) {
        verdict.keep_template(&self.spec, &old.spec);
    }
}

pub(super) fn spec(path: &str, spec: &HCloudMachineSpec, verdict: &mut Verdict) {
    let [name, url, command] = ["imageName", "imageURL", "imageURLCommand"].map(|field| format!("{path}.{field}"));
    match (spec.image_name.is_empty(), spec.image_url.is_empty()) {
        (true, true) => verdict.refuse(&name, "there is no image; give imageName or imageURL"),
        (false, false) => verdict.refuse(&name, "imageURL is given too; remove one of the two"),
        _ => {}
    }
    if !spec.image_url.is_empty() {
        image_url(&url, &spec.image_url, verdict);
    }
    match (spec.image_url.is_empty(), spec.image_url_command.is_empty()) {
        (true, true) => {}
        (true, false) => verdict.refuse(&command, "it has nothing to install; give imageURL, or remove it"),
        (false, true) => {
            verdict.refuse(&command, "imageURL needs it; name a program in /shared of the controller's pod")
        }
        (false, false) => image_command(&command, &spec.image_url_command, verdict),
    }
}

pub(super) fn image_url(field: &str, url: &str, verdict: &mut Verdict) {
    // The parser skips blanks and control characters, but the command would get them.
    let is_clean = !url.starts_with(' ') && !url.contains(char::is_control);
    if !is_clean || !(url.starts_with('/') || Url::parse(url).is_ok()) {
        verdict.refuse(field, "it is not a URL; write it like oci://registry.example/image:v1, or as an absolute path");
    }
}

pub(super) fn image_command(field: &str, name: &str, verdict: &mut Verdict) {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "._-".contains(c);
    if !name.starts_with(|c: char| c.is_ascii_lowercase()) || !name.chars().all(is_plain) || name.contains("..") {
        let remedy = "start with a small letter, go on with a-z, 0-9 and ._-, and use no ..";
        verdict.refuse(field, format_args!("{name:?} is not a bare file name; {remedy}"));
    }
}
