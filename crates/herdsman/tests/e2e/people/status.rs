//! `herdsman status`, and the flags and errors that all three commands share.

use super::{Running, flag, herdsman};
use crate::rig::*;

#[tokio::test]
async fn status_shows_a_rollout_with_problems_first_and_notices_when_the_controller_leaves() -> Result<()> {
    let (world, controller) = start(&["--leader-elect=true"]).await?;
    world.apply_pool("calm", 2).await;
    world.apply_pool("web", 2).await;
    world.until_running(4).await;
    world.apply_class("next").await;
    world.ec2.on(herdsman_sim::ec2::Action::RunInstances).fail("InsufficientInstanceCapacity");
    world.apply(&manifests::machine_deployment("web", "next", 2)).await;

    let shows_cause =
        async || Some(herdsman(&world, &["status"]).await).filter(|it| it.out.contains("CapacityExhausted"));
    let said = world.eventually("the status names the cause", shows_cause).await;
    said.shows(&["2 pools, 4 of 5 machines ready, 1 with a problem", "0/2 updated, 2 old", "✓ calm  2/2 ready"]);
    assert!(said.out.find("✗ web") < said.out.find("✓ calm") && said.out.contains("✗ web"), "{said:#?}");
    assert!(!said.out.contains('\x1b') && !said.out.contains("No controller"), "{said:#?}");
    let names = world.machines().await;
    herdsman(&world, &["status", "--all"]).await.shows(&names.iter().map(|it| it.name()).collect::<Vec<_>>());
    let report = herdsman(&world, &["status", "-A", "-o", "json"]).await.json();
    assert_eq!(report.text("/namespaces/0/name"), world.namespace());
    assert_eq!(report.text("/namespaces/0/pools/0/sets/0/machines/0/wait/cause"), "CapacityExhausted");

    controller.terminate().await;
    herdsman(&world, &["status"]).await.shows(&["No controller holds the Lease machine-controller, last renewed"]);
    herdsman(&world, &["explain", "mcd/web"]).await.shows(&["No controller holds the Lease"]);
    Ok(())
}

#[tokio::test]
async fn watching_follows_changes_without_polling_and_outlasts_an_outage() -> Result<()> {
    let (world, _) = start(&[]).await?;
    let own = world.second_view().await?;
    let kubeconfig = flag("kubeconfig", &own.control_proxy.kubeconfig(User::Admin, world.namespace())?);
    let mut watch = Running::piped(&world, &["status", "--watch", &kubeconfig]);
    watch.until("Waiting: no machines").await;
    world.apply_pool("web", 2).await;
    watch.until("✓ web  2/2 ready").await;
    world.scale("web", 1).await;
    watch.until("✓ web  1/1 ready").await;
    assert_eq!(own.control_proxy.ledger().count(|request| request.is(Verb::List, "machines")), 1);

    own.control_proxy.fail(Fault::Status(503));
    watch.until("Out of date, and retrying").await;
    world.scale("web", 3).await;
    own.control_proxy.heal();
    watch.until("✓ web  3/3 ready").await;
    Ok(())
}

#[tokio::test]
async fn a_terminal_gets_colour_unless_it_declines_and_lines_that_fit() -> Result<()> {
    let world = World::start(config()).await?;
    world.apply_pool("web", 1).await;
    let Some(mut coloured) = Running::on_terminal(&world, "$HERDSMAN status") else { return Ok(()) };
    assert!(coloured.until("0/1 ready").await.contains("\x1b[1mweb\x1b[0m"));
    let Some(mut plain) = Running::on_terminal(&world, "NO_COLOR=1 $HERDSMAN status") else { return Ok(()) };
    let shown = plain.until("0/1 ready").await;
    assert!(shown.contains("No controller holds") && !shown.contains('\x1b'), "{shown}");
    assert!(shown.lines().all(|line| line.chars().count() <= 80), "{shown}");
    Ok(())
}

#[tokio::test]
async fn each_mistake_gets_an_error_that_says_what_to_do() -> Result<()> {
    let world = World::start(config()).await?;
    let restricted = flag("kubeconfig", &world.control.kubeconfig(User::Restricted)?);
    let proxied = flag("kubeconfig", &world.control_proxy.kubeconfig(User::Admin, world.namespace())?);
    for command in [&["status"][..], &["explain", "mc/a"], &["orphans"]] {
        let with = async |flag: &str| herdsman(&world, &[command, &[flag]].concat()).await;
        with("-nelsewhere").await.fails_with("in namespace elsewhere; name another with -n, or use -A");
        with("--context=lost").await.fails_with("lost");
        with("--kubeconfig=/no/such/file").await.fails_with("/no/such/file");
        with(&restricted).await.fails_with("is forbidden: User \"restricted\"");
        for (fault, words) in [
            (Fault::Status(404), "herdsman crds [mcm|caph] | kubectl apply"),
            (Fault::Status(401), "refuses the kubeconfig's credentials"),
            (Fault::Refuse, "the API server does not answer"),
        ] {
            world.control_proxy.fail_when(fault, |_| true);
            with(&proxied).await.fails_with(words);
            world.control_proxy.heal();
        }
    }
    assert_eq!(herdsman(&world, &["status", "-ojson"]).await.json(), json!({"namespaces": [], "unread": null}));
    Ok(())
}
