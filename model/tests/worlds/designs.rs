//! Design files.

use mcpassay_model::{BUILT_IN, Choice, Design, Property};

use super::design;

#[test]
fn what_is_shown_reads_back_the_same() {
    for &name in BUILT_IN {
        let shown = design(name, "").to_toml();
        // Extending the emptiest design proves that the file leaves nothing to its base.
        let alone = shown.replace(&format!("extends = {name:?}"), "extends = \"mcp\"");
        assert_eq!(Design::from_toml(name, &alone).unwrap().settings, design(name, "").settings);
    }
}

#[test]
fn a_mistake_gets_its_line_and_a_suggestion() {
    let mistakes = [
        "",
        "extend = 'mcp'",
        "extends = 'attest-mcp'",
        "extends = 3",
        "[mac]\nextends = 'mcp'",
        "extends = 'mcp'\n\n[replays]",
        "extends = 'mcp'\n[replay]\nwindw = 3",
        "extends = 'mcp'\n[replay]\nkept_by = []",
        "extends = 'mcp'\n[replay]\ncolour = 3",
        "extends = 'mcp'\n[replay]\nwindow = 1000",
        "extends = 'mcp'\n[replay]\nwindow = '2'",
        "extends = 'mcp'\n[replay]\npolicy = 'nonce'",
        "extends = 'mcp'\n[mac]\ncovers = ['id', 'contents']",
        "extends = 'mcp'\n[mac]\ncovers = 'id'",
        "extends = 'mcp'\n[mac]\nenabled = 'yes'",
        "extends = 'mcp'\nmode = 'strict'",
        "extends = 'mcp'\n[pins]\nmode = 'strict'",
        "extends = 'mcp'\nmac = true",
        "extends = 'mcp'\n[client]\nmode = strict",
    ];
    let told = mistakes.map(|text| format!("{text:?}\n    {}\n", Design::from_toml("mine", text).unwrap_err()));
    insta::assert_snapshot!(told.concat());
}

#[test]
fn bounds_that_leave_no_room_for_an_attack_are_pointed_out() {
    assert_eq!(design("attestmcp", "").caution(), None);
    assert!(design("attestmcp", "replay.window = 4").caution().unwrap().contains("flooded"));
}

#[test]
fn the_manual_lists_every_setting() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/designs.md")).unwrap();
    for key in design("mcp", "").values().into_keys() {
        let (table, name) = key.split_once('.').unwrap();
        let row = manual.lines().find(|line| line.starts_with(&format!("| `[{table}]`"))).unwrap_or_default();
        assert!(row.contains(&format!("`{name}`")), "docs/designs.md lacks {key}");
    }
}

#[test]
fn the_manual_defines_every_property_and_breach() {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/model.md")).unwrap();
    let table = manual.split("\n## ").find(|section| section.starts_with("Properties")).unwrap();
    for &property in Property::ALL {
        let rows = table.split("\n| `").find(|rows| rows.starts_with(&format!("{property}` |"))).unwrap_or_default();
        for breach in property.breaches().iter() {
            assert!(rows.contains(&format!("`{breach}`")), "docs/model.md lacks `{breach}` under `{property}`");
        }
    }
}
