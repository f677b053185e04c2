//! What is shipped beside the code: the chart, the image, the provider repository, the references, and the preview.

mod chart;
mod clusterctl;
#[path = "../common/mod.rs"]
#[allow(dead_code, reason = "the other suites use the rest")]
mod common;
mod getting_started;
mod iam;
mod image;
mod monitoring;
mod preview;
mod reference;
mod rig;
