//! How Kubernetes objects name instances and volumes.

use herdsman_api::core::PersistentVolume;

use crate::field::Invalid;

const SCHEME: &str = "aws://";
const EBS_DRIVER: &str = "ebs.csi.aws.com";

pub(super) fn provider_id(region: &str, instance_id: &str) -> String {
    format!("{SCHEME}/{region}/{instance_id}")
}

pub(crate) fn instance_id(provider_id: &str) -> Result<&str, Invalid> {
    let id = provider_id.strip_prefix(SCHEME).and_then(|path| path.rsplit_once('/')).map(|(_, id)| id);
    id.filter(|id| is_id(id, "i-")).ok_or_else(|| {
        Invalid::new("spec.providerID", format!("must look like aws:///<region>/i-<id>, not {provider_id:?}"))
    })
}

pub(crate) fn volume_id(volume: &PersistentVolume) -> Option<&str> {
    if let Some(in_tree) = &volume.spec.aws_elastic_block_store {
        return in_tree.volume_id.trim_end_matches('/').rsplit('/').next().filter(|id| is_id(id, "vol-"));
    }
    let csi = volume.spec.csi.as_ref().filter(|csi| csi.driver == EBS_DRIVER)?;
    Some(csi.volume_handle.as_str()).filter(|handle| !handle.is_empty())
}

fn is_id(id: &str, prefix: &str) -> bool {
    let digits = id.strip_prefix(prefix).unwrap_or_default();
    (1..=64).contains(&digits.len()) && digits.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
