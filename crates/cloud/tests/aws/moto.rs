//! A VM's whole life on Moto, which shares no author with our client or our simulator.

use herdsman_plan::fault::Fault;
use herdsman_plan::vm::{Claim, Health, VmState};
use herdsman_sim::ec2::REGION;
use herdsman_sim::moto::Moto;
use serde_json::json;

use crate::credentials::{token_file, web_identity};
use crate::rig::*;

/// Makes a call that Herdsman never does, and returns the text of the reply's first such element.
async fn call(moto: &Moto, service: &str, query: &str, element: &str) -> String {
    // Moto routes by the signature's scope and checks nothing else.
    let scope = format!("AWS4-HMAC-SHA256 Credential=test/20270102/{REGION}/{service}/aws4_request, Signature=0");
    let request = reqwest::Client::builder().no_proxy().build().unwrap().post(moto.endpoint());
    let request = request.header("authorization", scope).header("content-type", "application/x-www-form-urlencoded");
    let reply = request.body(query.to_owned()).send().await.unwrap().text().await.unwrap();
    let (_, rest) = reply.split_once(&format!("<{element}>")).unwrap_or_else(|| panic!("{query}: {reply}"));
    rest.split('<').next().unwrap().into()
}

#[tokio::test]
async fn a_vm_is_launched_read_set_up_claimed_and_terminated() {
    let moto = Moto::start().await.unwrap();
    let ami = call(&moto, "ec2", "Action=DescribeImages&Owner.1=amazon", "imageId").await;
    let subnet = call(&moto, "ec2", "Action=DescribeSubnets", "subnetId").await;
    let group = call(&moto, "ec2", "Action=DescribeSecurityGroups", "groupId").await;
    call(&moto, "iam", "Action=CreateInstanceProfile&InstanceProfileName=nodes", "Arn").await;
    let interfaces = [json!({"subnetID": subnet, "securityGroupIDs": [group]})];
    let recipe = recipe(json!({"ami": ami, "networkInterfaces": interfaces, "srcAndDstChecksEnabled": false}));
    let client = Client::new(&moto.endpoint(), &static_keys());

    let launched = client.launch(&recipe, "a").await.unwrap();
    let id = &launched.id;
    let vm = client.read(id).await;
    assert_eq!((vm.state, &*vm.name, vm.owner.as_deref()), (VmState::Running, "a", Some(OWNER)));
    assert_eq!((&vm.claim, vm.launched_at), (&launched.claim, launched.launched_at));
    assert!(vm.node_name.starts_with("ip-") && vm.zone.starts_with(REGION), "{vm:?}");
    assert_eq!(client.list().await.unwrap(), std::slice::from_ref(&vm));
    assert_eq!(client.account.read("i-00000000000000000").await.unwrap().saw, None);
    assert_eq!(client.account.health(id).await.unwrap().saw, Health::Reachable);
    assert_ne!(client.account.console(id).await.unwrap(), "");

    assert!(recipe.needs_setup(&vm));
    client.account.set_up(&recipe, &vm, &allowed()).await.unwrap();
    let query = format!("Action=DescribeNetworkInterfaces&NetworkInterfaceId.1={}", vm.interfaces[0].id);
    assert_eq!(call(&moto, "ec2", &query, "sourceDestCheck").await, "false");

    let claim = Claim::parse("1798859046_restored");
    client.account.claim(id, "next-lease", &claim, &allowed()).await.unwrap();
    let found = client.account.find(&claim).await.unwrap().saw;
    assert_eq!(found.iter().map(|vm| (&vm.id, vm.owner.as_deref())).collect::<Vec<_>>(), [(id, Some("next-lease"))]);

    let file = token_file("any-token-will-do");
    let assumed = Client::new(&moto.endpoint(), &web_identity(file.path()));
    let (unknown, ended) = tokio::join!(assumed.terminate("i-00000000000000000"), assumed.terminate(id));
    assert_eq!((unknown.unwrap_err().fault, ended.unwrap().is_gone()), (Fault::VmUnknown, true));
    assert_eq!(client.read(id).await.state, VmState::Terminated);
}
