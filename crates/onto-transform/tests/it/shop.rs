//! A small world, and transforms made of closures that note what they were given.

use std::sync::Arc;

use onto_core::{MAIN, Store, StoreOptions, Transaction, World};
use onto_model::records::NewWorld;
use onto_model::schema::SchemaDefinition;
use onto_model::{CommitInfo, Monitor, Record, Result, Value, value};
use onto_storage::Tuning;
use onto_transform::*;
use parking_lot::Mutex;

const SCHEMA: &str = r#"
[entity.Customer.properties]
id = "int"
name = "string"
spent = "int"
doubled = "int"

[entity.Payment.properties]
id = "int"
customer_id = { type = "int", references = "Customer" }
cents = "int"
"#;

pub struct Shop {
    pub world: World,
    _folder: tempfile::TempDir,
}

impl Shop {
    /// Customer `n` has two payments of `n` cents.
    pub fn new(customers: i64, tuning: Tuning) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path(), StoreOptions { tuning, ..StoreOptions::default() }).unwrap();
        let shop = Self { world: store.create_world(NewWorld::named("shop")).unwrap(), _folder: folder };
        let mut transaction = Transaction::begin(&shop.world, MAIN).unwrap();
        transaction.apply_schema(&SchemaDefinition::from_toml(SCHEMA).unwrap(), false).unwrap();
        for id in 0..customers {
            transaction.upsert("Customer", record(&[("id", id)])).unwrap();
            for payment in [2 * id, 2 * id + 1] {
                transaction.upsert("Payment", record(&[("id", payment), ("customer_id", id), ("cents", id)])).unwrap();
            }
        }
        transaction.commit(CommitInfo::new("test", "Load")).unwrap();
        shop
    }

    /// The same world, with nothing cached.
    pub fn reopen(&self) -> World {
        let store = self.world.store();
        Store::open_at(store.location(), store.options().clone()).unwrap().world_by_id(self.world.id()).unwrap()
    }

    pub fn runner(&self, options: RunOptions) -> Runner {
        Runner::new(&self.world, MAIN, options)
    }

    pub fn run(&self, transform: &dyn Transform) -> TransformResult {
        self.runner(RunOptions::default()).run(transform).unwrap()
    }

    /// One property of a customer.
    pub fn customer(&self, id: i64, property: &str) -> Value {
        let record = self.world.head(MAIN).unwrap().get("Customer", &[id.into()]).unwrap().unwrap();
        record.into_iter().find(|(name, _)| name == property).unwrap().1
    }
}

pub fn record(values: &[(&str, i64)]) -> Record {
    values.iter().map(|(name, number)| (name.to_string(), Value::Int(*number))).collect()
}

pub fn edit(world: &World, entity: &str, values: &[(&str, i64)]) {
    let mut transaction = Transaction::begin(world, MAIN).unwrap();
    transaction.upsert(entity, record(values)).unwrap();
    transaction.commit(CommitInfo::new("test", "Edit")).unwrap();
}

pub fn ints(collection: &Collection, property: &str) -> Result<Vec<i64>> {
    let values = value::to_values(&collection.column(property)?, None)?;
    Ok(values.into_iter().map(|value| if let Value::Int(number) = value { number } else { 0 }).collect())
}

type Compute = dyn Fn(&Context) -> Result<()> + Send + Sync;

pub struct Closure {
    pub spec: TransformSpec,
    compute: Box<Compute>,
    /// The customers of each call.
    calls: Mutex<Vec<Vec<i64>>>,
    pub shipped_shards: Mutex<usize>,
}

impl Closure {
    pub fn new(spec: TransformSpec, compute: impl Fn(&Context) -> Result<()> + Send + Sync + 'static) -> Arc<Self> {
        let spec = TransformSpec { max_change_ratio: spec.max_change_ratio.or(Some(1.0)), ..spec };
        Arc::new(Self { spec, compute: Box::new(compute), calls: Mutex::default(), shipped_shards: Mutex::default() })
    }

    pub fn take_calls(&self) -> Vec<Vec<i64>> {
        std::mem::take(&mut self.calls.lock())
    }
}

impl Transform for Closure {
    fn spec(&self) -> &TransformSpec {
        &self.spec
    }

    fn fingerprint(&self) -> Option<String> {
        Some(String::new())
    }

    fn compute(&self, context: &mut Context) -> Result<()> {
        self.calls.lock().push(context.read("customers").and_then(|all| ints(&all, "id")).unwrap_or_default());
        (self.compute)(context)
    }

    fn workers(&self, _count: usize) -> Result<Option<Box<dyn Workers + '_>>> {
        Ok(Some(Box::new(ThroughBytes(self))))
    }
}

/// Computes shards last first, from their bytes and on a store opened anew, as another process would.
struct ThroughBytes<'a>(&'a Closure);

impl Workers for ThroughBytes<'_> {
    fn run(&mut self, shards: Vec<Shard>, _: &Monitor, done: &mut dyn FnMut(ShardOutput) -> Result<()>) -> Result<()> {
        let mut worker = Worker::new();
        for shard in shards.iter().rev() {
            *self.0.shipped_shards.lock() += 1;
            let output = worker.run(&Shard::from_bytes(&shard.to_bytes()?)?, self.0)?;
            done(ShardOutput::from_bytes(&output.to_bytes()?)?)?;
        }
        Ok(())
    }
}

pub fn spending_spec() -> TransformSpec {
    TransformSpec::new("spending")
        .per("Customer")
        .input(Input::new("customers", "Customer").properties(&[]))
        .input(Input::new("payments", "Payment").properties(&["customer_id", "cents"]))
        .output(Output::new("spent", "Customer").properties(&["spent"]))
}

pub fn sum_payments(context: &Context) -> Result<()> {
    for id in ints(&context.read("customers")?, "id")? {
        let cents = ints(&context.read("payments")?.filter(&[("customer_id", id.into())])?, "cents")?;
        context.update("spent", &[id.into()], [("spent", cents.iter().sum::<i64>().into())])?;
    }
    Ok(())
}

pub fn spending() -> Arc<Closure> {
    Closure::new(spending_spec(), sum_payments)
}

/// Reads what [`spending`] writes.
pub fn doubling() -> Arc<Closure> {
    let spec = TransformSpec::new("doubling")
        .per("Customer")
        .input(Input::new("customers", "Customer").properties(&["spent"]))
        .output(Output::new("doubled", "Customer").properties(&["doubled"]));
    Closure::new(spec, |context| {
        let customers = context.read("customers")?;
        let mut rows = ints(&customers, "id")?.into_iter().zip(ints(&customers, "spent")?);
        rows.try_for_each(|(id, spent)| context.update("doubled", &[id.into()], [("doubled", (2 * spent).into())]))
    })
}
