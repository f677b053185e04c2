//! The IAM policy and the client stay in step.

use std::collections::BTreeSet;

use herdsman_plan::vm::{CLAIM_TAG, OWNER_TAG};

use crate::rig::*;

fn statements() -> Result<Vec<Value>> {
    Ok(serde_json::from_str::<Value>(&read("deploy/aws/iam-policy.json"))?.items("/Statement").to_vec())
}

#[test]
fn the_policy_and_the_manual_have_the_clients_actions_and_no_other() -> Result<()> {
    let statements = statements()?;
    let actions = statements.iter().flat_map(|statement| statement.items("/Action"));
    let allowed: BTreeSet<_> = actions.map(|action| action.text("").to_owned()).collect();
    // EC2 checks this one itself, in a launch.
    assert_eq!(allowed, herdsman_cloud::iam_actions().chain(["iam:PassRole".into()]).collect());
    let manual = read("docs/aws.md");
    assert_eq!(allowed.iter().find(|action| !manual.contains(&format!("`{action}`"))), None);
    Ok(())
}

#[test]
fn the_policy_can_change_only_the_clusters_instances_and_only_its_own_tags() -> Result<()> {
    for statement in statements()? {
        let is_on_instances =
            statement.items("/Resource").iter().any(|it| it == "*" || it.text("").contains("instance/"));
        let only_reads = statement.items("/Action").iter().all(|action| action.text("").starts_with("ec2:Describe"));
        let condition = &statement["Condition"];
        let is_at_launch = condition["StringEquals"]["ec2:CreateAction"] == "RunInstances";
        if is_on_instances && !only_reads && !is_at_launch {
            assert!(condition["Null"].to_string().contains("Tag/kubernetes.io/cluster/CLUSTER"), "{statement}");
            if statement.items("/Action").contains(&"ec2:CreateTags".into()) {
                assert_eq!(condition["ForAllValues:StringEquals"]["aws:TagKeys"], json!([CLAIM_TAG, OWNER_TAG]));
            }
        }
    }
    Ok(())
}
