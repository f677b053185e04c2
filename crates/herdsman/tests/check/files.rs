//! Files as people save them, and the limits on them.

use std::fs;

use serde_json::{Value, json};

use crate::{VALID, check, edited, run};

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let clean = edited(&[("serverID: 1001", "serverID: 1001\n  description: Gestell für 1 €\n  maintenance: true")]);
    let (wanted, windows) = (check(&clean), format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    assert!(wanted.out.starts_with("<stdin>:80: error"), "{wanted:#?}");
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let padded = clean.replace('\n', "  \n") + "\n---\n# The end\n---\n";
    for variant in [windows.as_bytes(), &utf16, padded.as_bytes(), clean.trim_end().as_bytes()] {
        assert_eq!(check(variant), wanted);
    }
}

#[test]
fn what_kubectl_get_prints_is_checked_item_by_item() {
    let mut items: Vec<Value> = serde_saphyr::from_str_multiple(VALID).unwrap();
    items[3]["status"] = json!({"ready": true});
    items[3]["metadata"]["managedFields"] = json!([{"manager": "kubectl"}]);
    items[3]["metadata"]["creationTimestamp"] = Value::Null;
    let list = format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": items}));
    assert_eq!(check(&list), check(VALID));
    assert!(!check(list.replace("gp3", "gp9")).succeeded);
}

#[test]
fn merge_keys_bring_their_fields() {
    let merged = edited(&[("      type: cpx32", "      <<: {type: cpx32, imageName: 5}")]);
    assert_eq!(check(merged), check(VALID));
}

#[test]
fn a_folder_is_searched_and_one_bad_file_hides_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let (root, at) = (folder.path().to_str().unwrap(), |name| folder.path().join(name));
    assert!(run(&["-f", root], "").err.contains("there is no .yaml, .yml or .json file in"));
    for name in ["deep", ".git"] {
        fs::create_dir(at(name)).unwrap();
    }
    std::os::unix::fs::symlink(root, at("deep/circle")).unwrap();
    let broken = "kind: Secret\nstringData:\n  token: \"hunter2\"\n other: 1\n";
    for (name, text) in [("a.yaml", broken), ("notes.txt", broken), (".git/b.yaml", broken)] {
        fs::write(at(name), text).unwrap();
    }
    fs::write(at("deep/c.YML"), edited(&[("gp3", "gp9")])).unwrap();
    let said = run(&["-f", root, "-f", "missing.yaml"], "");
    let starts = [
        format!("{root}/a.yaml:4: error: it cannot be read as YAML"),
        format!("{root}/deep/c.YML:14: error: MachineClass/web"),
        "missing.yaml: error: No such file".into(),
        "Checked 5 objects in 3 files: 3 errors".into(),
    ];
    assert!(
        said.out.lines().count() == 4 && said.out.lines().zip(starts).all(|(line, start)| line.starts_with(&start)),
        "{said:#?}"
    );
    assert!(!said.succeeded && !said.out.contains("hunter2"));
}

#[test]
fn empty_input_is_no_success() {
    let said = check("# nothing\n---\n");
    assert!(!said.succeeded && said.err.contains("the input holds no manifest"), "{said:#?}");
}

#[test]
fn input_past_a_limit_is_refused_with_that_limit() {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9));
    let bomb = |levels| format!("l0: &l0 [lol]\n{}", (1..=levels).map(level).collect::<String>());
    let cases = [
        (" ".repeat((32 << 20) + 1), "larger than 32 MiB"),
        ("[".repeat(100) + &"]".repeat(100), "nested deeper than 64 levels"),
        ("[".repeat(100_000), "nested deeper than 64 levels"),
        ("- ".repeat(100_000), "nested deeper than 64 levels"),
        (
            (1..100)
                .map(|n| format!("- &l{n} [*l{}]\n", n - 1))
                .fold("- &l0 a\n".into(), |all: String, next| all + &next),
            "nested deeper than 64 levels",
        ),
        (format!("#{}\n{}", " ".repeat(4 << 20), bomb(7)), "over 2000000 values"),
        ("a: &a [*a]".into(), "an alias names no earlier value"),
        (bomb(30), "over 4 times as large"),
        (format!("{}---\n", bomb(4)).repeat(1000), "over 4 times as large"),
        (format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a, ".repeat(40_000)), "over 4 times as large"),
    ];
    let misses = cases.map(|(input, limit)| (limit, check(input))).into_iter();
    let misses: Vec<_> = misses.filter(|(limit, said)| said.succeeded || !said.out.contains(limit)).collect();
    assert!(misses.is_empty(), "{misses:#?}");
}

#[test]
fn a_thousand_documents_with_aliases_are_within_the_limits() {
    let said = check(format!("{VALID}---\n").repeat(250));
    assert!(said.succeeded && said.out.starts_with("Checked 1250 objects"), "{said:#?}");
}
