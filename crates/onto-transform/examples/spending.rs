//! A transform in Rust: each customer's spending, kept up to date one customer at a time.
//!
//! Run it with `cargo run --example spending`.

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use onto_core::{MAIN, Store, StoreOptions, Transaction, World};
use onto_model::records::NewWorld;
use onto_model::schema::SchemaDefinition;
use onto_model::{CommitInfo, Result, Value, value};
use onto_transform::{Context, Input, Output, RunOptions, Runner, Transform, TransformSpec};

const SCHEMA: &str = r#"
[entity.Customer.properties]
id = "int"
cents_spent = "int"

[entity.Payment.properties]
id = "int"
customer_id = { type = "int", references = "Customer" }
cents = "int"
"#;

struct Spending(TransformSpec);

impl Spending {
    fn new() -> Self {
        let spec = TransformSpec::new("spending")
            .per("Customer")
            .input(Input::new("customers", "Customer").properties(&["id"]))
            .input(Input::new("payments", "Payment").properties(&["customer_id", "cents"]))
            .output(Output::new("spent", "Customer").properties(&["cents_spent"]));
        Self(spec)
    }
}

impl Transform for Spending {
    fn spec(&self) -> &TransformSpec {
        &self.0
    }

    fn fingerprint(&self) -> Option<String> {
        Some(include_str!("spending.rs").to_owned())
    }

    fn compute(&self, context: &mut Context) -> Result<()> {
        let payments = context.read("payments")?;
        for id in value::to_values(&context.read("customers")?.column("id")?, None)? {
            let cents = payments.filter(&[("customer_id", id.clone())])?.column("cents")?;
            let total = arrow::compute::sum(cents.as_primitive::<Int64Type>());
            context.update("spent", &[id], [("cents_spent", total.into())])?;
        }
        Ok(())
    }
}

fn payment(id: i64, customer: i64, cents: i64) -> Vec<(String, Value)> {
    vec![("id".into(), id.into()), ("customer_id".into(), customer.into()), ("cents".into(), cents.into())]
}

fn load(world: &World) -> Result<()> {
    let mut transaction = Transaction::begin(world, MAIN)?;
    transaction.apply_schema(&SchemaDefinition::from_toml(SCHEMA)?, false)?;
    for id in 0..100_i64 {
        transaction.upsert("Customer", vec![("id".into(), id.into())])?;
        transaction.upsert("Payment", payment(id, id, 250))?;
    }
    transaction.commit(CommitInfo::new("example", "Load"))?;
    Ok(())
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let world = Store::open(folder.path(), StoreOptions::default())?.create_world(NewWorld::named("shop"))?;
    load(&world)?;
    let runner = Runner::new(&world, MAIN, RunOptions::default());
    let run = || -> Result<()> {
        let result = runner.run(&Spending::new())?.into_result()?;
        println!("{}, {} computed: {}", result.mode, result.processed_count, result.reason);
        Ok(())
    };
    run()?;

    let mut transaction = Transaction::begin(&world, MAIN)?;
    transaction.upsert("Payment", payment(100, 7, 999))?;
    transaction.commit(CommitInfo::new("example", "A late payment"))?;
    run()?;
    run()
}
