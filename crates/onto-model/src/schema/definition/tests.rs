use super::SchemaDefinition;
use crate::schema::testing::{BANK, create, property, try_apply, with_internal};
use crate::{Schema, Value};

const AWKWARD: &str = r#"
[entity."客户 a.b"]
key = ["GICS Sector", "on"]
cluster_by = "on"
[entity."客户 a.b".properties]
"GICS Sector" = { type = "string", default = "two\nlines \"quoted\" '''" }
on = { type = "date", min = 2020-01-01 }
"new\nline" = { type = "timestamp", default = 2026-03-01T12:00:00.5+02:00 }
price = { type = "decimal(30,2)", min = 0.1, max = "1234567890123456789012.34" }
big = { type = "int", default = 9007199254740993 }
ratio = { type = "float", default = nan }
limit = { type = "float", max = inf, min = -1 }
raw = { type = "bytes", default = "0x00ff" }
extra = { type = "json", default = '{"a": null, "n": 123456789012345678901234567890}' }
gaps = { type = "list<int>", default = "[1, null]" }
weights = { type = "map<list<date>>", default = { b = [2026-01-01], a = [] } }

[entity.Node.properties]
id = "int"
parent = { type = "int", references = "Node", on_delete = "set_null", enforce = false }

[link.Next]
source = "Node"
target = "Node"
cluster_by = "target_id"
[link.Next.properties]
source_id = { type = "int", unique = true }

[link.Bare]
source = "Node"
target = "Node"
"#;

#[test]
fn a_schema_is_shown_as_it_was_written() {
    assert_eq!(with_internal(&create(BANK), "Alert").definition().to_toml(), BANK.trim_start());
}

#[test]
fn every_kind_of_name_and_value_survives_toml_and_json() {
    let schema = create(AWKWARD);
    let definition = schema.definition();
    assert_eq!(try_apply(&schema, &definition.to_toml(), false).unwrap(), schema);

    let from_json = SchemaDefinition::from_json(&serde_json::to_string(&definition).unwrap()).unwrap();
    assert_eq!(schema.evolve(&from_json, false, &mut || panic!("nothing is new")).unwrap(), schema);

    let default = |name| property(&schema, "客户 a.b", name).default.to_string();
    assert_eq!(default("big"), "9007199254740993");
    assert_eq!(default("new\nline"), "2026-03-01T10:00:00.500Z");
    assert_eq!(default("extra"), r#"{"a":null,"n":123456789012345678901234567890}"#);
}

#[test]
fn json_keeps_its_order_and_takes_null_as_left_out() {
    let json =
        r#"{"entity": {"T": {"key": null, "properties": {"z": {"type": "int", "default": null}, "id": "int"}}}}"#;
    let schema = Schema::default().evolve(&SchemaDefinition::from_json(json).unwrap(), false, &mut counter()).unwrap();
    let entity = schema.entity("T").unwrap();
    assert_eq!(entity.properties.iter().map(|p| p.name.as_str()).collect::<Vec<_>>(), ["z", "id"]);
    assert_eq!(entity.property("z").unwrap().default, Value::Null);
}

#[test]
fn json_may_have_a_byte_order_mark_but_no_name_twice() {
    let json = r#"{"entity": {"T": {"properties": {"id": "int", "n": "string"}}}}"#;
    assert_eq!(SchemaDefinition::from_json(&format!("\u{feff}{json}")).unwrap().entity.len(), 1);
    let error = SchemaDefinition::from_json(&json.replace(r#""n""#, r#""id""#)).unwrap_err();
    assert!(error.message.contains("'id' comes twice at line 1"), "{}", error.message);
}

#[test]
fn a_mistake_names_its_place_and_the_way_out() {
    let cases = [
        ("[entities.T]", "no section named 'entities'", "'entity'"),
        ("[entity.T]\nkye = 'id'", "entity.T: no field named 'kye'", "'key'"),
        ("[entity.T]\namount = 'float'", "entity.T: no field named 'amount'", "[entity.T.properties]"),
        (
            "[entity.T.properties]\na = { type = 'int', requird = true }",
            "entity.T.properties.a: no field",
            "'required'",
        ),
        ("[entity.T.properties]\na = 'strng'", "entity.T.properties.a: no property type named 'strng'", "'string'"),
        ("[entity.T.properties]\na = { type = 'int', on_delete = 'casade' }", "no on_delete action", "'cascade'"),
        ("[entity.T.properties]\na = { min = 1 }", "entity.T.properties.a: 'type' is missing", ""),
        (
            "[entity.T.properties]\na = { type = 'int', unique = 'yes' }",
            "a.unique: expected true or false, found 'yes'",
            "",
        ),
        ("[entity.T]\nkey = []", "entity.T.key: a key needs at least one property", ""),
        ("[[entity.T]]", "entity.T: expected a table", ""),
        ("[link.L]\nsource = 'T'", "link.L: 'target' is missing", ""),
        ("[entity.T.properties]\na = 'int'\na = 'int'", "line 3, column 1: not valid TOML", ""),
    ];
    for (toml, message, hint) in cases {
        let error = SchemaDefinition::from_toml(toml).unwrap_err();
        assert!(error.message.contains(message), "{toml}: {error:?}");
        assert!(error.hint.clone().unwrap_or_default().contains(hint), "{toml}: {error:?}");
    }
}

#[test]
fn deep_nesting_is_refused_without_exhausting_the_stack() {
    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    assert!(SchemaDefinition::from_toml(&format!("entity = {nested}")).is_err());
    assert!(SchemaDefinition::from_json(&nested).is_err());
}

#[test]
fn the_digest_is_pinned_and_follows_every_field() {
    let digest = |toml: &str| {
        let definition = SchemaDefinition::from_toml(toml).unwrap();
        Schema::default().evolve(&definition, false, &mut counter()).unwrap().digest().to_string()
    };
    assert_eq!(digest(BANK), "5b80ab8f8081fc13bde7db0e2c9b445b");
    let edits = [
        ("min = 0", "default = 0"),
        ("max = 100", "max = 99"),
        ("[\"A\", \"B\"]", "[\"AB\"]"),
        ("required = true", "unique = true"),
        ("required = true", "required = true, enforce = false"),
        ("required = true", "required = true, on_delete = \"cascade\""),
        ("create_target = true", ""),
        ("create_target = true", "create_target = true\ncluster_by = \"level\""),
        ("(10,2)", "(10,3)"),
        ("note", "notes"),
        ("NOT NULL", "NULL"),
        ("count(*)", "count(id)"),
    ];
    let digests: std::collections::HashSet<_> =
        edits.iter().map(|(old, new)| digest(&BANK.replace(old, new))).collect();
    assert!(digests.len() == edits.len() && !digests.contains(&digest(BANK)));
}

fn counter() -> impl FnMut() -> crate::Result<u32> {
    let mut ids = 1..;
    move || Ok(ids.next().unwrap())
}
