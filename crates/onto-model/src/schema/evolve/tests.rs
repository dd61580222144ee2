use crate::schema::testing::{BANK, create, edit, property, try_apply, try_edit, with_internal};
use crate::schema::{MAX_PROPERTIES, OnDelete, SchemaDefinition, changes};
use crate::{PropertyType, Schema, Value};

const NOTE: &str = "note = \"string\"";
const SCORE: &str = "score = { type = \"int\", min = 0, max = 100 }";

#[test]
fn a_link_is_keyed_by_its_ends_and_goes_with_them() {
    let schema = create(
        "[entity.A.properties]\nid = 'int'\n[entity.B]\nkey = 'day'\nproperties.day = 'date'\n[link.L]\nsource = 'A'\ntarget = 'B'",
    );
    let link = schema.entity("L").unwrap();
    let ends: Vec<_> =
        link.key_properties().map(|p| (p.name.as_str(), &p.kind, p.required, p.reference.unwrap().on_delete)).collect();
    let expected = [("source_id", &PropertyType::Int), ("target_id", &PropertyType::Date)];
    assert_eq!(ends, expected.map(|(name, kind)| (name, kind, true, OnDelete::Cascade)));
    assert_eq!(link.cluster, Some(link.key[0]));
}

#[test]
fn rows_cluster_by_the_named_property_else_the_first_reference() {
    let bank = create(BANK);
    assert_eq!(bank.entity("Customer").unwrap().cluster, None);
    assert_eq!(bank.entity("Order").unwrap().cluster, Some(property(&bank, "Order", "customer").id));
    let by_total = edit(&bank, &[("[entity.Order.p", "[entity.Order]\ncluster_by = 'total'\n[entity.Order.p")]);
    assert_eq!(by_total.entity("Order").unwrap().cluster, Some(property(&bank, "Order", "total").id));
    assert_eq!(changes(&bank, &by_total), ["clustered Order by total"]);
}

#[test]
fn a_rename_keeps_ids_and_can_be_applied_again_or_to_an_empty_world() {
    let bank = create(BANK);
    let file = BANK
        .replace("Customer", "Client")
        .replace("[entity.Client.p", "[entity.Client]\nrenamed_from = 'Customer'\n[entity.Client.p")
        .replace(NOTE, "remark = { type = 'string', renamed_from = 'note' }");
    let renamed = try_apply(&bank, &file, false).unwrap();
    assert_eq!(renamed.entity("Client").unwrap().id, bank.entity("Customer").unwrap().id);
    assert_eq!(property(&renamed, "Client", "remark").id, property(&bank, "Customer", "note").id);
    assert_eq!(
        changes(&bank, &renamed),
        ["renamed type Customer to Client", "renamed property Client.note to remark", "changed metric customers"]
    );
    assert_eq!(try_apply(&renamed, &file, false).unwrap(), renamed);
    assert_eq!(create(&file).definition(), renamed.definition());
}

#[test]
fn a_freed_name_can_be_taken_in_the_same_file() {
    let before = create("[entity.T.properties]\nid = 'int'\na = 'int'\nb = 'int'");
    let file = "[entity.T.properties]\nid = 'int'\na = 'bool'
        b = { type = 'int', renamed_from = 'a' }\nc = { type = 'int', renamed_from = 'b' }";
    let after = try_apply(&before, file, false).unwrap();
    assert_eq!(
        changes(&before, &after),
        ["added property T.a (bool)", "renamed property T.a to b", "renamed property T.b to c"]
    );
    assert_eq!(try_apply(&after, file, false).unwrap(), after);
}

#[test]
fn fill_is_the_default_that_a_property_was_added_with() {
    let added = edit(&create(BANK), &[(NOTE, "tier = { type = 'int', default = 1 }")]);
    let changed = edit(&added, &[("type = \"int\", default = 1", "type = 'float', default = 2")]);
    let tier = property(&changed, "Customer", "tier");
    assert_eq!((&tier.fill, &tier.default), (&Value::Float(1.0), &Value::Float(2.0)));
    assert_eq!(
        changes(&added, &changed),
        ["changed the type of Customer.tier from int to float", "changed the default of Customer.tier from 1.0 to 2.0"]
    );
}

#[test]
fn dropping_needs_permission_and_takes_internal_types_along() {
    let bank = with_internal(&with_internal(&create(BANK), "Alert"), "Customer");
    assert_eq!(try_apply(&bank, BANK, false).unwrap(), bank);

    let smaller = "[entity.Customer.properties]\nid = 'string'";
    let refusal = try_apply(&bank, smaller, false).unwrap_err();
    assert_eq!(
        refusal.message,
        "this schema would drop Customer.rating, Customer.score, Customer.note, Order, Alert, Flag"
    );
    let dropped = try_apply(&bank, smaller, true).unwrap();
    assert_eq!(dropped.types.iter().map(|t| t.name.as_str()).collect::<Vec<_>>(), ["Customer", "owners of Customer"]);
    assert_eq!(
        changes(&bank, &dropped)[3..],
        [
            "dropped type Order",
            "dropped type Alert",
            "dropped link Flag",
            "dropped rule scored",
            "dropped metric customers"
        ]
    );
}

#[test]
fn changes_that_stored_rows_cannot_follow_are_refused() {
    let bank = create(BANK);
    let cases = [
        (NOTE, "note = 'int'", "Customer.note: the type cannot change from string to int"),
        ("decimal(10,2)", "decimal(10,3)", "Order.total: the type cannot change"),
        ("type = \"int\", generated = true", "type = 'decimal(20,0)'", "keys and references keep their type"),
        ("[entity.Order.p", "[entity.Order]\nkey = ['id', 'customer']\n[entity.Order.p", "from (id) to (id, customer)"),
        (&format!("{SCORE}\n{NOTE}"), "note = { type = 'int', renamed_from = 'score' }", "which exists"),
        (
            &format!("{SCORE}\n{NOTE}"),
            "note = { type = 'int', renamed_from = 'score' }\nscore = { type = 'string', renamed_from = 'note' }",
            "part of a circle",
        ),
        (
            NOTE,
            "a = { type = 'string', renamed_from = 'note' }\nb = { type = 'string', renamed_from = 'note' }",
            "both 'a' and 'b'",
        ),
    ];
    for (old, new, message) in cases {
        let error = try_edit(&bank, &[(old, new)]).unwrap_err();
        assert!(error.message.contains(message), "{new}: {error:?}");
    }
}

#[test]
fn a_schema_that_contradicts_itself_is_refused() {
    let cases = [
        ("a = { type = 'string', references = 'Custmer' }", "T.a: references: no type named 'Custmer'"),
        ("a = { type = 'int', references = 'Customer' }", "T.a: it is of type int, but the key Customer.id is string"),
        ("a = { type = 'string', references = 'Flag' }", "whose key is composite"),
        ("a = { type = 'int', references = 'T', required = true, on_delete = 'set_null' }", "cannot empty"),
        ("a = { type = 'int', enforce = false }", "apply only to a reference"),
        ("a = { type = 'int', generated = true }", "only a key can be generated"),
        ("a = { type = 'int', min = 5, max = 1 }", "T.a: min 5 must be at most 1"),
        ("a = { type = 'int', min = 0.5 }", "T.a: min: expected int, found the float 0.5"),
        ("a = { type = 'float', min = nan }", "cannot be null or NaN"),
        ("a = { type = 'bool', min = true }", "do not apply to bool"),
        ("a = { type = 'int', max = 3, default = 4 }", "the default 4 must be at most 3"),
        ("a = { type = 'int', max = 3, one_of = [1, 4] }", "the one_of value 4 must be at most 3"),
        ("a = { type = 'string', one_of = ['x'], default = 'y' }", "the default 'y' must be one of x"),
        ("a = { type = 'string', one_of = [] }", "allows no value"),
        ("a = { type = 'string', default = 7 }", "expected string, found the int 7"),
        ("a = { type = 'decimal(30,2)', max = 1234567890123456789012.34 }", "more digits than"),
        ("a = { type = 'list<int>', unique = true }", "cannot be unique"),
        ("ID = 'int'", "T: the property names 'id' and 'ID' clash"),
        ("'' = 'int'", "empty name"),
        ("[entity.customer.properties]\nid = 'int'", "the type names 'Customer' and 'customer' clash"),
        ("[entity.U.properties]\nid = 'float'", "U.id: a key cannot be of type float"),
        ("[entity.U.properties]\nid = { type = 'date', generated = true }", "a string or an int"),
        ("[entity.U.properties]\ncode = 'int'", "U: there is no key"),
        ("[entity.U]\nkey = ['a', 'a']\nproperties.a = 'int'", "has a property twice"),
        ("[entity.U]\nkey = 'cod'\nproperties.code = 'int'", "U: key: no property named 'cod'"),
        ("[entity.U]\ncluster_by = 'a'\nproperties = { id = 'int', a = 'list<int>' }", "cannot be clustered"),
        ("[link.L]\nsource = 'T'\ntarget = 'Order'\ncreate_target = true", "Order.customer is required"),
        ("[link.L]\nsource = 'T'\ntarget = 'Nothing'", "link L: no entity type named 'Nothing'"),
        ("[link.T]\nsource = 'T'\ntarget = 'T'", "both an entity and a link"),
        ("[rule.r]\nentity = 'Nothing'\ncheck = 'true'", "rule r: no type named 'Nothing'"),
    ];
    for (text, message) in cases {
        let toml = format!("{BANK}\n[entity.T.properties]\nid = 'int'\n{text}");
        let error = try_apply(&Schema::default(), &toml, false).unwrap_err();
        assert!(error.message.contains(message), "{text}: {error:?}");
    }
}

#[test]
fn too_many_properties_are_refused_before_any_id_is_taken() {
    let properties: String = (0..MAX_PROPERTIES).map(|n| format!("p{n} = 'int'\n")).collect();
    let definition = SchemaDefinition::from_toml(&format!("[entity.T.properties]\nid = 'int'\n{properties}")).unwrap();
    let error = Schema::default().evolve(&definition, false, &mut || panic!("an id was taken")).unwrap_err();
    assert_eq!(error.message, "T: 10001 properties are more than the limit of 10000");
}
