use serde_json::{Value, json};

use super::{age, count, definition, text, wide};
use crate::mcm::{Machine, MachineClass, MachineDeployment, MachineSet};

/// The definitions of the four kinds of `machine.sapcloud.io`.
pub fn mcm() -> Vec<Value> {
    let status = json!({ "status": {} });
    let scalable = json!({
        "status": {},
        "scale": { "specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas" },
    });
    vec![
        definition::<MachineClass>(
            "mcc",
            json!({}),
            &[text("Provider", ".provider"), age(), text("Problem", ".metadata.annotations.herdsman/problem")],
        ),
        definition::<Machine>(
            "mc",
            status,
            &[
                text("Status", ".status.currentStatus.phase"),
                age(),
                text("Node", ".metadata.labels.node"),
                wide(text("ProviderID", ".spec.providerID")),
                wide(text("Message", ".status.lastOperation.description")),
            ],
        ),
        definition::<MachineSet>(
            "mcs",
            scalable.clone(),
            &[
                count("Desired", ".spec.replicas"),
                count("Current", ".status.replicas"),
                count("Ready", ".status.readyReplicas"),
                age(),
                text("Problem", r#".status.machineSetCondition[?(@.type=="Problem")].reason"#),
                wide(text("Class", ".spec.template.spec.class.name")),
            ],
        ),
        definition::<MachineDeployment>(
            "mcd",
            scalable,
            &[
                count("Ready", ".status.readyReplicas"),
                count("Desired", ".spec.replicas"),
                count("Up-to-date", ".status.updatedReplicas"),
                count("Available", ".status.availableReplicas"),
                age(),
                text("Problem", r#".status.conditions[?(@.type=="Problem")].reason"#),
                wide(text("Class", ".spec.template.spec.class.name")),
                wide(text("Message", r#".status.conditions[?(@.type=="Problem")].message"#)),
            ],
        ),
    ]
}
