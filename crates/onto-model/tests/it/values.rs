use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, TimestampNanosecondArray, UInt64Array};
use onto_model::{Commit, CommitId, PropertyType, Value, conform_rows, equality, key, value};

fn kind(text: &str) -> PropertyType {
    text.parse().unwrap()
}

fn column(kind_text: &str, texts: &[&str]) -> ArrayRef {
    let values: Vec<_> = texts.iter().map(|text| Value::parse(text, &kind(kind_text)).unwrap()).collect();
    value::to_array(&values, &kind(kind_text)).unwrap()
}

const ASCENDING: [(&str, &[&str]); 8] = [
    ("string", &["", "\0", "\0\0", "\u{1}", "a", "a\0", "ab", "客户"]),
    ("int", &["-9223372036854775808", "-1", "0", "9007199254740993", "9223372036854775807"]),
    ("float", &["-inf", "-1.5", "0.0", "5e-324", "1e300", "inf", "NaN"]),
    ("decimal(38,2)", &["-10.00", "-0.01", "0.00", "0.10", "999999999999999999999999999999999999.99"]),
    ("bool", &["false", "true"]),
    ("date", &["0001-01-01", "1969-12-31", "9999-12-31"]),
    ("timestamp", &["1969-12-31T23:59:59.999999Z", "1970-01-01T00:00:00Z", "2026-03-01T12:00:00.500Z"]),
    ("bytes", &["0x", "0x00", "0x0001", "0xff"]),
];

#[test]
fn keys_sort_as_their_values_do_and_none_begins_another() {
    for (kind, texts) in ASCENDING {
        let keys = key::encode(&[column(kind, texts)]).unwrap();
        let keys: Vec<_> = keys.iter().flatten().collect();
        assert!(keys.is_sorted_by(|a, b| a < b && !b.starts_with(a)), "{kind}");
    }
}

#[test]
fn text_survives_a_trip_through_arrow() {
    let nested: [(&str, &[&str]); 3] = [
        ("list<map<date>>", &["[]", r#"[null,{"a":"2026-01-02","b":null}]"#]),
        ("map<float>", &[r#"{"":"NaN","x":0.1}"#]),
        ("json", &["null", r#"{"a":[123456789012345678901234567890,"é"]}"#]),
    ];
    for (kind_text, texts) in ASCENDING.into_iter().chain(nested) {
        let values = value::to_values(&column(kind_text, texts), Some(&kind(kind_text))).unwrap();
        assert_eq!(values.iter().map(Value::to_string).collect::<Vec<_>>(), texts);
    }
}

#[test]
fn one_equality_serves_cells_and_keys() {
    let same = [
        ("float", ["NaN", "0.0"], ["-NaN", "-0.0"]),
        ("list<float>", [r#"["NaN"]"#, "[0.0]"], [r#"["NaN"]"#, "[-0.0]"]),
        ("map<int>", [r#"{"a":1,"b":2}"#, "{}"], [r#"{"b":2,"a":1}"#, "{ }"]),
        ("json", [r#"{"a":1,"b":2}"#, r#""é""#], [r#"{ "b": 2, "a": 1 }"#, r#""\u00e9""#]),
    ];
    for (kind, a, b) in same {
        assert_eq!(equality::differs(&column(kind, &a), &column(kind, &b)).unwrap().count_set_bits(), 0, "{kind}");
    }
    assert_eq!(key::encode(&[column("float", &same[0].1)]), key::encode(&[column("float", &same[0].2)]));
    let null = value::to_array([&Value::Null], &PropertyType::String).unwrap();
    assert!(equality::differs(&null, &column("string", &[""])).unwrap().value(0));
}

#[test]
fn a_cast_that_would_lose_anything_names_its_row() {
    let lossy: [(ArrayRef, &str); 6] = [
        (Arc::new(Float64Array::from(vec![1.0, 1.5])), "int"),
        (Arc::new(Int64Array::from(vec![1, 9007199254740993])), "float"),
        (Arc::new(UInt64Array::from(vec![1, u64::MAX])), "int"),
        (column("decimal(5,3)", &["1.5", "1.505"]), "decimal(5,2)"),
        (Arc::new(TimestampNanosecondArray::from(vec![1000, 1001])), "timestamp"),
        (column("timestamp", &["2026-01-01", "2026-01-01T00:00:01Z"]), "date"),
    ];
    for (values, to) in lossy {
        assert_eq!(conform_rows(&values, &kind(to)).unwrap_err().row, 1, "{to}");
        assert_eq!(*conform_rows(&values.slice(0, 1), &kind(to)).unwrap().data_type(), kind(to).arrow());
    }
}

#[test]
fn the_id_of_a_known_commit_never_changes() {
    let (author, message) = ("ada".into(), "Fix a rating".into());
    let commit = Commit { parents: vec![CommitId([7; 32])], generation: 1, author, message, ..Commit::default() };
    assert_eq!(commit.sealed().id.to_string(), "084d505b8d1743e9a9da3ea517dfa5e8d7cd73841048753a923a70c0d0bd8e57");
}
