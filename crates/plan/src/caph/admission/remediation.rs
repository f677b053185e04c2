use herdsman_api::caph::{
    HCloudRemediation, HCloudRemediationTemplate, HetznerBareMetalRemediation, HetznerBareMetalRemediationTemplate,
    RemediationSpec,
};
use herdsman_api::duration;

use super::{Rules, Verdict};

impl Rules for HCloudRemediation {
    fn check(&self, verdict: &mut Verdict) {
        strategy("spec", &self.spec, verdict);
    }
}

impl Rules for HetznerBareMetalRemediation {
    fn check(&self, verdict: &mut Verdict) {
        strategy("spec", &self.spec, verdict);
    }
}

impl Rules for HCloudRemediationTemplate {
    fn check(&self, verdict: &mut Verdict) {
        strategy("spec.template.spec", &self.spec.template.spec, verdict);
    }
}

impl Rules for HetznerBareMetalRemediationTemplate {
    fn check(&self, verdict: &mut Verdict) {
        strategy("spec.template.spec", &self.spec.template.spec, verdict);
    }
}

fn strategy(path: &str, spec: &RemediationSpec, verdict: &mut Verdict) {
    let Some(strategy) = &spec.strategy else { return };
    let given = [("timeout", &strategy.timeout), ("cooldown", &strategy.cooldown)];
    for (name, text) in given.into_iter().filter(|(_, text)| !text.is_empty()) {
        if let Err(error) = duration::parse(text) {
            verdict.refuse(&format!("{path}.strategy.{name}"), error);
        }
    }
    if !["", "Reboot"].contains(&strategy.kind.as_str()) {
        let problem = format_args!("{:?} is not known, so nothing will be done; use Reboot", strategy.kind);
        verdict.warn(&format!("{path}.strategy.type"), problem);
    }
}
