use super::merge;
use crate::merge::{Conflict, Side};
use crate::schema::testing::{BANK, append, create, edit, property, try_apply, with_internal};
use crate::schema::{PropertyDefinition, changes};
use crate::{Error, PropertyType, Schema, Value};

const NOTE: &str = "note = \"string\"";
const ALERT_AND_FLAG: &str = "[entity.Alert.properties]\nid = \"string\"\n\n[link.Flag]\nsource = \"Customer\"
target = \"Alert\"\ncreate_target = true\n[link.Flag.properties]\nlevel = \"int\"\n";

fn clean(base: &Schema, source: &Schema, target: &Schema) -> Schema {
    let merged = merge(base, source, target, &mut |conflict| panic!("{conflict:?}")).unwrap();
    assert_eq!(try_apply(&merged, &merged.definition().to_toml(), false).unwrap(), merged);
    merged
}

fn settled(base: &Schema, source: &Schema, target: &Schema, side: Side) -> (Schema, Vec<Conflict>) {
    let mut conflicts = Vec::new();
    let mut settle = |conflict| {
        conflicts.push(conflict);
        Ok(side)
    };
    (merge(base, source, target, &mut settle).unwrap(), conflicts)
}

/// In both directions there is one conflict, and the winner's schema is the result.
fn assert_either_side_can_win(base: &Schema, a: &Schema, b: &Schema) {
    for (source, target) in [(a, b), (b, a)] {
        for (side, winner) in [(Side::Source, source), (Side::Target, target), (Side::Base, base)] {
            let (merged, conflicts) = settled(base, source, target, side);
            assert_eq!(
                (changes(winner, &merged), conflicts.len()),
                (Vec::<String>::new(), 1),
                "{side:?}: {conflicts:?}"
            );
        }
    }
}

#[test]
fn changes_to_different_fields_of_one_property_are_all_kept() {
    let base = create(BANK);
    let a = edit(
        &base,
        &[("score = { type = \"int\"", "risk = { renamed_from = 'score', type = 'float'"), ("level", "grade")],
    );
    let b = edit(&base, &[("max = 100", "max = 50"), (NOTE, "email = 'string'")]);
    for merged in [clean(&base, &a, &b), clean(&base, &b, &a)] {
        let risk = property(&merged, "Customer", "risk");
        assert_eq!((risk.id, &risk.max), (property(&base, "Customer", "score").id, &Some(Value::Float(50.0))));
        let mut expected = [changes(&base, &a), changes(&base, &b)].concat();
        expected.retain(|line| !line.contains("max"));
        assert!(expected.iter().all(|line| changes(&base, &merged).contains(line)));
    }
}

#[test]
fn a_name_added_on_both_sides_becomes_one_with_an_alias() {
    let base = create(BANK);
    let shop = "[entity.Shop.properties]\nid = 'int'\n";
    let source = append(
        &base,
        &format!(
            "{shop}city = {{ type = 'string', unique = true }}\n[link.Visit]\nsource = 'Customer'\ntarget = 'Shop'"
        ),
    );
    let target = append(&base, &format!("{shop}city = {{ type = 'string', required = true }}\nsize = 'int'"));
    let merged = clean(&base, &source, &target);

    let [ours, theirs, united] = [&target, &source, &merged].map(|schema| schema.entity("Shop").unwrap());
    assert_eq!((united.id, &united.aliases, &united.key), (ours.id, &vec![theirs.id], &ours.key));
    let city = united.property("city").unwrap();
    assert_eq!(city.aliases, [theirs.property("city").unwrap().id]);
    assert!(city.unique && city.required);
    assert_eq!(property(&merged, "Visit", "target_id").reference.unwrap().target, ours.id);

    // The source goes on under its own ids, and is merged again; then the other way round.
    let later = edit(&source, &[("city = {", "town = { renamed_from = 'city',")]);
    let again = clean(&source, &later, &merged);
    assert_eq!(changes(&merged, &again), ["renamed property Shop.city to town"]);
    assert_eq!(changes(&again, &clean(&later, &again, &later)), [""; 0]);
}

#[test]
fn twins_that_cannot_hold_the_same_rows_conflict() {
    let base = create(BANK);
    let with = |line: &str| edit(&base, &[(NOTE, &format!("{NOTE}\n{line}"))]);
    assert_either_side_can_win(&base, &with("x = 'int'"), &with("x = 'float'"));
    assert_either_side_can_win(&base, &with("x = { type = 'int', default = 1 }"), &with("x = 'int'"));
    assert_either_side_can_win(&base, &with("x = 'int'"), &with("X = 'int'"));
    let shop = |kind| append(&base, &format!("[entity.Shop.properties]\nid = '{kind}'"));
    assert_either_side_can_win(&base, &shop("int"), &shop("string"));

    let (_, conflicts) = settled(&base, &with("x = 'int'"), &with("x = 'float'"), Side::Target);
    let Conflict { type_name, property, base, source, target, .. } = conflicts[0].clone();
    assert_eq!((type_name.as_str(), property.as_deref()), ("Customer", Some("x")));
    assert_eq!([base, source, target], [Value::Null, "\"int\"".into(), "\"float\"".into()]);
}

#[test]
fn different_changes_to_one_thing_conflict() {
    let base = create(BANK);
    let renamed = |name| format!("{name} = {{ type = 'string', renamed_from = 'note' }}");
    let cases = [
        ("max = 100", "max = 10", "max = 20"),
        ("level = \"int\"", "level = 'float'", "level = 'decimal(20,0)'"),
        (NOTE, &renamed("a"), &renamed("b")),
        (NOTE, &renamed("a"), &format!("{NOTE}\na = 'int'")),
        (NOTE, "", "note = { type = 'string', unique = true }"),
        ("NOT NULL", "NULL", "TRUE"),
        ("count(*)", "count(id)", "count(note)"),
    ];
    for (old, a, b) in cases {
        assert_either_side_can_win(&base, &edit(&base, &[(old, a)]), &edit(&base, &[(old, b)]));
    }
}

#[test]
fn dropping_a_type_conflicts_with_a_new_use_of_it() {
    let base = create(BANK);
    let dropped = edit(&base, &[(ALERT_AND_FLAG, "")]);
    let used = edit(&base, &[(NOTE, "note = 'string'\nlast = { type = 'string', references = 'Alert' }")]);
    let (kept, conflicts) = settled(&base, &dropped, &used, Side::Target);
    assert_eq!(conflicts[0].target, "added the reference Customer.last".into());
    assert_eq!(changes(&used, &kept), ["dropped link Flag"]);

    let (gone, _) = settled(&base, &dropped, &used, Side::Source);
    assert_eq!(changes(&dropped, &gone), ["added property Customer.last (string)"]);
    assert_eq!(property(&gone, "Customer", "last").reference, None);
}

#[test]
fn of_two_widenings_the_wider_stays() {
    let base = create(BANK);
    let (a, b) = (edit(&base, &[("(10,2)", "(12,2)")]), edit(&base, &[("(10,2)", "(20,4)")]));
    for merged in [clean(&base, &a, &b), clean(&base, &b, &a)] {
        assert_eq!(property(&merged, "Order", "total").kind, PropertyType::Decimal { precision: 20, scale: 4 });
    }
}

#[test]
fn a_revert_undoes_all_but_a_widening() {
    let before = create(BANK);
    let commit = edit(
        &before,
        &[("rating = {", "grade = {"), (ALERT_AND_FLAG, ""), ("(10,2)", "(12,2)"), ("max = 100", "max = 5")],
    );
    let head = append(&commit, "[metric.later]\nsql = 'SELECT 1'");
    assert_eq!(
        changes(&before, &clean(&commit, &before, &head)),
        ["changed the type of Order.total from decimal(10,2) to decimal(12,2)", "added metric later"]
    );
}

#[test]
fn internal_types_unite_and_go_with_the_type_that_they_serve() {
    let base = create(BANK);
    let (a, b) = (with_internal(&base, "Alert"), with_internal(&base, "Alert"));
    assert_eq!(clean(&base, &a, &b).types.last().unwrap().aliases, [a.types.last().unwrap().id]);
    let dropped = edit(&base, &[(ALERT_AND_FLAG, "")]);
    assert_eq!(clean(&base, &a, &dropped), dropped);
}

#[test]
fn clean_changes_that_contradict_each_other_are_refused() {
    let base = create(BANK);
    let (a, b) = (edit(&base, &[("min = 0", "min = 60")]), edit(&base, &[("max = 100", "max = 40")]));
    let error = merge(&base, &a, &b, &mut |_| Err(Error::internal("no conflict"))).unwrap_err();
    assert_eq!(error.message, "the merged schema is not valid: Customer.score: min 60 must be at most 40");
}

/// Adds, drops, renames or constrains a property of `Customer`, among so few names that the sides collide.
fn mutate(schema: &Schema, random: &mut fastrand::Rng) -> Schema {
    let mut definition = schema.definition();
    let properties = &mut definition.entity["Customer"].properties;
    let [name, other] = [(); 2].map(|()| random.choice(["a", "b", "c", "note"]).unwrap().to_owned());
    let other_is_free = !properties.contains_key(&other);
    match (properties.get_mut(&name), random.u8(..4)) {
        (None, kind) => drop(properties.insert(
            name,
            PropertyDefinition::new([PropertyType::Int, PropertyType::Date][usize::from(kind / 3)].clone()),
        )),
        (Some(property), 0) => property.unique = !property.unique,
        (Some(property), 1) if property.kind == PropertyType::Int => property.kind = PropertyType::Float,
        (Some(_), 2) => drop(properties.shift_remove(&name)),
        (Some(_), _) if other_is_free => {
            let moved = properties.shift_remove(&name).unwrap();
            properties.insert(other, PropertyDefinition { renamed_from: Some(name), ..moved });
        }
        _ => {}
    }
    try_apply(schema, &definition.to_toml(), true).unwrap()
}

#[test]
fn random_merges_agree_in_both_directions() {
    let mut conflicts_met = 0;
    for seed in 0..150 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut wander = |from: &Schema| (0..3).fold(from.clone(), |schema, _| mutate(&schema, random));
        let base = wander(&create("[entity.Customer.properties]\nid = 'int'\nnote = 'string'"));
        let (a, b) = (wander(&base), wander(&base));
        assert_eq!(clean(&base, &a, &base), a, "seed {seed}");

        let (forth, met) = settled(&base, &a, &b, Side::Source);
        let (back, met_back) = settled(&base, &b, &a, Side::Target);
        // Maps of properties compare without regard to order.
        assert_eq!((forth.definition(), met.len()), (back.definition(), met_back.len()), "seed {seed}");
        conflicts_met += met.len();
    }
    assert!(conflicts_met > 30);
}
