//! Launches, the settings that follow them, and claims.

use herdsman_cloud::Recipe;
use herdsman_plan::fault::Fault;
use herdsman_plan::vm::{Claim, Vm};
use herdsman_sim::ec2::Action;
use serde_json::json;

use crate::rig::*;

fn gardener_style() -> Recipe {
    let interfaces = [json!({"ipv6PrefixCount": 2}), json!({"interfaceType": "efa"}), json!({})].map(interface);
    recipe(json!({"srcAndDstChecksEnabled": false, "networkInterfaces": interfaces}))
}

#[tokio::test]
async fn a_launch_returns_the_vm_and_fills_in_the_user_data() {
    let (ec2, client) = start().await;
    let vm = client.launch(&recipe(json!({})), "a").await.unwrap();
    let instance = ec2.instance(&vm.id).unwrap();
    assert_eq!(instance.user_data, format!("#!/bin/sh\njoin --token {TOKEN} --name a --pass correct-horse\n"));
    assert_eq!(instance.client_token, "uid-a");
    assert_eq!(vm.provider_id, format!("aws:///eu-west-1/{}", instance.id));
    assert_eq!((&*vm.name, vm.node_name, vm.zone), ("a", instance.private_dns_name, instance.zone));
    assert_eq!((vm.owner.as_deref(), vm.claim), (Some(OWNER), Some(Claim::of(&machine("a").metadata))));
}

#[tokio::test]
async fn url_encoded_placeholders_are_filled_in_too() {
    let (ec2, client) = start().await;
    let mut secret = static_keys();
    secret.insert("userData".into(), "data:,%3C%3CMACHINE_NAME%3E%3E%20%3C%3CBOOTSTRAP_TOKEN%3E%3E".into());
    let vm = client.launch(&Recipe::of(&class(json!({})), &secret).unwrap(), "a").await.unwrap();
    assert_eq!(ec2.instance(&vm.id).unwrap().user_data, format!("data:,a%20{TOKEN}"));
}

#[tokio::test]
async fn a_launch_whose_answer_was_lost_is_repeated_without_a_second_vm() {
    let (ec2, client) = start().await;
    ec2.on(Action::RunInstances).once().disconnect_after_effect();
    assert_eq!(client.launch(&recipe(json!({})), "a").await.unwrap_err().fault, Fault::Unavailable);
    let restarted = Client::new(ec2.endpoint(), &static_keys());
    let vm = restarted.launch(&recipe(json!({})), "a").await.unwrap();
    assert_eq!(ec2.ledger().launched(), [vm.id]);
}

#[tokio::test]
async fn after_a_change_of_class_the_earlier_vm_is_found_by_its_claim() {
    let (ec2, client) = start().await;
    let vm = client.launch(&recipe(json!({})), "a").await.unwrap();
    client.launch(&recipe(json!({})), "b").await.unwrap();
    let error = client.launch(&recipe(json!({"machineType": "m6i.large"})), "a").await.unwrap_err();
    assert_eq!((error.fault, ec2.instances().len()), (Fault::AlreadyLaunched, 2));
    let found = client.account.find(&Claim::of(&machine("a").metadata)).await.unwrap().saw;
    assert_eq!(found.into_iter().map(|vm| vm.id).collect::<Vec<_>>(), [vm.id]);
}

#[tokio::test]
async fn repeating_the_launch_of_an_ended_vm_tells_so_either_way() {
    let (ec2, client) = start().await;
    let vm = client.launch(&recipe(json!({})), "a").await.unwrap();
    client.terminate(&vm.id).await.unwrap();
    assert_eq!(client.launch(&recipe(json!({})), "a").await.unwrap_err().fault, Fault::LaunchEnded);
    ec2.configure(|config| config.replay_terminated = true);
    assert!(client.launch(&recipe(json!({})), "a").await.unwrap().state.is_gone());
}

#[tokio::test]
async fn authority_lost_while_the_image_is_looked_up_stops_the_launch() {
    let (ec2, client) = start().await;
    let (authority, withdraw) = revocable();
    let (recipe, machine, lookup) = (recipe(json!({})), machine("a"), ec2.on(Action::DescribeImages).hold());
    let (launched, ()) = tokio::join!(client.launch_if(&recipe, &machine, &authority), async {
        lookup.arrived().await;
        withdraw();
        lookup.release();
    });
    assert_eq!((launched.unwrap_err().fault, ec2.ledger().count(Action::RunInstances)), (Fault::Lapsed, 0));
}

#[tokio::test]
async fn setting_up_spares_fabric_adapters_and_adds_only_what_is_missing() {
    let (ec2, client) = start().await;
    let recipe = gardener_style();
    let id = client.launch(&recipe, "a").await.unwrap().id;
    ec2.edit(&id, |instance| instance.interfaces[0].ipv6_prefixes.push("2001:db8::/80".into()));
    for due in [true, false] {
        let vm = client.read(&id).await;
        assert_eq!(recipe.needs_setup(&vm), due);
        client.account.set_up(&recipe, &vm, &allowed()).await.unwrap();
    }
    let interfaces = ec2.instance(&id).unwrap().interfaces;
    let settings: Vec<_> = interfaces.iter().map(|nic| (nic.source_dest_check, nic.ipv6_prefixes.len())).collect();
    assert_eq!(settings, [(false, 2), (true, 0), (false, 0)]);
    let calls = [Action::ModifyNetworkInterfaceAttribute, Action::AssignIpv6Addresses];
    assert_eq!(calls.map(|action| ec2.ledger().count(action)), [2, 1]);
}

#[tokio::test]
async fn a_class_that_keeps_the_source_check_needs_no_setting_up() {
    let (_ec2, client) = start().await;
    let vm = client.launch(&recipe(json!({})), "a").await.unwrap();
    assert!(!recipe(json!({})).needs_setup(&vm));
    assert!(!recipe(json!({"srcAndDstChecksEnabled": true})).needs_setup(&vm));
}

#[tokio::test]
async fn a_vm_that_is_not_visible_yet_cannot_be_set_up() {
    let (ec2, client) = start().await;
    ec2.hide_new_instances();
    let recipe = gardener_style();
    let vm = client.launch(&recipe, "a").await.unwrap();
    for vm in [Vm { interfaces: Vec::new(), ..vm.clone() }, vm] {
        assert!(recipe.needs_setup(&vm));
        assert_eq!(client.account.set_up(&recipe, &vm, &allowed()).await.unwrap_err().fault, Fault::VmUnknown);
    }
}

#[tokio::test]
async fn prefixes_are_not_asked_for_again_when_the_answer_is_lost() {
    let (ec2, client) = start().await;
    let recipe = gardener_style();
    let vm = client.launch(&recipe, "a").await.unwrap();
    ec2.on(Action::AssignIpv6Addresses).once().disconnect_after_effect();
    assert_eq!(client.account.set_up(&recipe, &vm, &allowed()).await.unwrap_err().fault, Fault::Unavailable);
    assert_eq!(ec2.instance(&vm.id).unwrap().interfaces[0].ipv6_prefixes.len(), 2);
}

#[tokio::test]
async fn without_authority_nothing_is_set_up_or_claimed() {
    let (ec2, client) = start().await;
    let (recipe, (authority, withdraw)) = (gardener_style(), revocable());
    let vm = client.launch(&recipe, "a").await.unwrap();
    let before = ec2.ledger();
    withdraw();
    let set_up = client.account.set_up(&recipe, &vm, &authority).await;
    let claimed = client.account.claim(&vm.id, OWNER, &Claim::parse("1_b"), &authority).await;
    assert_eq!([set_up, claimed].map(|result| result.unwrap_err().fault), [Fault::Lapsed; 2]);
    assert_eq!(ec2.ledger().since(&before).total(), 0);
}

#[tokio::test]
async fn claims_made_together_each_reach_their_own_vm() {
    let (ec2, client) = start().await;
    let (ids, authority) = (plant(&ec2, 20), allowed());
    let claim =
        async |id: &String| client.account.claim(id, OWNER, &Claim::parse(&format!("1_{id}")), &authority).await;
    futures::future::try_join_all(ids.iter().map(claim)).await.unwrap();
    for instance in ec2.instances() {
        assert_eq!(instance.tag("herdsman/claim"), Some(&*format!("1_{}", instance.id)));
        assert_eq!(instance.tag("herdsman/owner"), Some(OWNER));
    }
}
