//! The references of flags and fields, and the help that a shell gets.

use herdsman_api::crd;

use crate::rig::*;

/// Text for a table's cell.
fn cell(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', r"\|").replace('<', r"\<")
}

fn flag_row(flag: &clap::Arg) -> String {
    let choices: Vec<_> = flag.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
    let mut words: Vec<_> = flag.get_short().map(|short| format!("-{short},")).into_iter().collect();
    words.extend(flag.get_long().map(|long| format!("--{long}")));
    if flag.get_action().takes_values() {
        words.extend(flag.get_value_names().into_iter().flatten().map(ToString::to_string));
    }
    let mut meaning = flag.get_help().map_or_default(ToString::to_string);
    assert!(!meaning.is_empty(), "{flag} has no help");
    if !choices.is_empty() && flag.get_action().takes_values() {
        meaning += &format!(": `{}`", choices.join("`, `"));
    }
    let defaults =
        flag.get_default_values().iter().filter(|value| !value.is_empty() && flag.get_action().takes_values());
    let default: String = defaults.map(|value| format!("`{}`", value.display())).collect();
    format!("| `{}` | {default} | {} |\n", words.join(" ").replace('|', r"\|"), cell(&meaning))
}

/// Flags that an enclosing or earlier command has under the same heading are left to it.
fn command_section(path: &str, command: &clap::Command, inherited: &[String]) -> String {
    let mut text = format!("\n## {path}\n\n{}.\n", command.get_about().unwrap());
    let shown = command.get_arguments().filter(|flag| !flag.is_hide_set());
    let rows: Vec<_> = shown.map(flag_row).filter(|row| !inherited.contains(row)).collect();
    if !rows.is_empty() {
        text += &format!("\n| Argument | Default | Meaning |\n|---|---|---|\n{}", rows.concat());
    }
    text
}

fn flags() -> String {
    let mut text =
        "# Flag reference\n\nGenerated from the code. Times are written as in Go, such as `90s` or `1h30m`.\n"
            .to_owned();
    let top = herdsman::command_line();
    for command in top.get_subcommands() {
        let path = format!("herdsman {}", command.get_name());
        text += &command_section(&path, command, &[]);
        for inner in command.get_subcommands() {
            let namesake = top.find_subcommand(inner.get_name()).into_iter().flat_map(clap::Command::get_arguments);
            let inherited: Vec<_> = namesake.filter(|flag| !flag.is_hide_set()).map(flag_row).collect();
            text += &command_section(&format!("{path} {}", inner.get_name()), inner, &inherited);
        }
    }
    text
}

fn type_of(schema: &Value) -> String {
    let choices: Vec<_> = schema.items("/enum").iter().map(|choice| format!("`{choice}`").replace('"', "")).collect();
    match schema.text("/type") {
        _ if !choices.is_empty() => choices.join(", ").replace("``", "empty"),
        "array" => format!("list of {}", type_of(&schema["items"])),
        "object" if schema["additionalProperties"].is_object() => {
            format!("map of {}", type_of(&schema["additionalProperties"]))
        }
        "" => "integer or string".into(),
        other => other.into(),
    }
}

/// Adds a row for each field within a schema. A shape that has been spelt out before is only referred to.
fn field_rows(kind: &str, path: &str, schema: &Value, seen: &mut Vec<(Value, String)>, text: &mut String) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if path.is_empty() && ["apiVersion", "kind", "metadata"].contains(&name.as_str()) {
            continue;
        }
        let (inner, brackets) = field.get("items").map_or((field, ""), |items| (items, "[]"));
        let (path, shape) = (format!("{path}{name}{brackets}"), &inner["properties"]);
        let earlier = seen.iter().find(|(other, _)| other == shape).map(|(_, place)| format!(" As {place}."));
        let default = match field.get("default") {
            Some(default) => format!("`{default}`"),
            None if schema.items("/required").contains(&name.as_str().into()) => "required".into(),
            None => String::new(),
        };
        let meaning = cell(&(field.text("/description").to_owned() + earlier.as_deref().unwrap_or_default()));
        *text += &format!("| `{path}` | {} | {default} | {meaning} |\n", type_of(field));
        if shape.is_object() && earlier.is_none() {
            field_rows(kind, &format!("{path}."), inner, seen, text);
            seen.push((shape.clone(), format!("`{path}` of {kind}")));
        }
    }
}

fn fields() -> String {
    let mut text =
        "# Field reference\n\nGenerated from the CustomResourceDefinitions. A MachineClass's `providerSpec` is \
        described with [its cloud](../aws.md#providerspec).\n"
            .to_owned();
    let mut seen = Vec::new();
    for definition in crd::mcm().iter().chain(&crd::caph()) {
        let kind = definition.text("/spec/names/kind");
        let schema = definition.pointer(crd::SCHEMA).unwrap();
        let (group, version) = (definition.text("/spec/group"), definition.text("/spec/versions/0/name"));
        text += &format!("\n## {kind}\n\n`{group}/{version}`. {}\n", cell(schema.text("/description")));
        text += "\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n";
        field_rows(kind, "", schema, &mut seen, &mut text);
    }
    text
}

#[test]
fn the_generated_references_of_flags_and_fields_are_current() -> Result<()> {
    keep_current("docs/reference/flags.md", &flags())?;
    keep_current("docs/reference/fields.md", &fields())
}

#[tokio::test]
async fn bash_completes_commands_and_flags() -> Result<()> {
    let home = Scratch::new()?;
    let script = home.write("complete.bash", run(isolated(BIN, &home).args(["completions", "bash"])).await?)?;
    let complete = r#"source "$0"; COMP_WORDS=(herdsman "$@"); COMP_CWORD=$#
        _herdsman herdsman "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
    for (typed, offered) in [(&["exp"][..], "explain"), (&["mcm", "--orphan"], "--orphan-grace")] {
        let mut bash = isolated("/bin/bash", &home);
        assert_eq!(run(bash.args(["-c", complete]).arg(&script).args(typed)).await?.trim(), offered);
    }
    assert_eq!(run(isolated(BIN, &home).arg("--version")).await?, format!("herdsman {VERSION}\n"));
    Ok(())
}
