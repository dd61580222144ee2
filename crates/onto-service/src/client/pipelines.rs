//! Pipelines as nodes of the transform graph.

use std::path::Path;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use onto_io::{Evaluate, Pipeline};
use onto_model::{EntityType, Result, Schema, WriteMode};
use onto_sql::Expression;
use onto_transform::{Context, Output, Transform, TransformSpec};

use crate::World;

/// The file in a folder of transforms that declares its pipelines.
const PIPELINES_FILE: &str = "pipelines.toml";

const OUTPUT: &str = "rows";

/// Turns a file or folder of code into transforms.
pub type CodeLoader<'a> = dyn Fn(&Path) -> Result<Vec<Arc<dyn Transform>>> + 'a;

/// The transforms at a path: the pipelines of a TOML file, what `code` finds in any other file, and for a folder
/// both its `pipelines.toml` and its code. Pipelines are fitted to the schema at the ref `at`.
pub fn load_transforms(world: &dyn World, at: &str, path: &Path, code: &CodeLoader) -> Result<Vec<Arc<dyn Transform>>> {
    transforms_at(path, &|| Ok(world.snapshot(at)?.schema()), code)
}

/// As [`load_transforms`], with the schema from wherever the caller has it.
pub(crate) fn transforms_at(
    path: &Path,
    schema: &dyn Fn() -> Result<Arc<Schema>>,
    code: &CodeLoader,
) -> Result<Vec<Arc<dyn Transform>>> {
    let pipelines = |file: &Path| load_pipelines(file, &*schema()?);
    if !path.is_dir() {
        return if has_extension(path, "toml") { pipelines(path) } else { code(path) };
    }
    let file = path.join(PIPELINES_FILE);
    if !file.exists() {
        return code(path);
    }
    let mut transforms = pipelines(&file)?;
    if std::fs::read_dir(path)?.flatten().any(|entry| has_extension(&entry.path(), "py")) {
        transforms.extend(code(path)?);
    }
    Ok(transforms)
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn load_pipelines(file: &Path, schema: &Schema) -> Result<Vec<Arc<dyn Transform>>> {
    let transforms = Pipeline::load(file)?.into_iter().map(|pipeline| {
        let place = format!("{}: pipeline '{}'", file.display(), pipeline.name);
        let transform = PipelineTransform::new(pipeline, schema).map_err(|error| error.at(place))?;
        Ok(Arc::new(transform) as Arc<dyn Transform>)
    });
    transforms.collect()
}

/// A transform with no inputs, so it runs whenever it is asked to; only real differences reach its commit.
struct PipelineTransform {
    pipeline: Pipeline,
    spec: TransformSpec,
}

impl PipelineTransform {
    fn new(pipeline: Pipeline, schema: &Schema) -> Result<Self> {
        let entity = schema.entity(&pipeline.entity)?;
        let output = Output {
            properties: Some(pipeline.properties(entity, onto_iceberg::read)?),
            relationship: entity.link.is_some(),
            replace: pipeline.mode == WriteMode::Replace,
            ..Output::new(OUTPUT, &entity.name)
        };
        let spec = TransformSpec {
            description: pipeline.description.clone(),
            schedule: pipeline.schedule.clone(),
            timezone: pipeline.timezone.clone(),
            max_change_ratio: pipeline.max_change_ratio,
            volatile: true,
            ..TransformSpec::new(&pipeline.name).output(output)
        };
        Ok(Self { pipeline, spec })
    }
}

impl Transform for PipelineTransform {
    fn spec(&self) -> &TransformSpec {
        &self.spec
    }

    fn fingerprint(&self) -> Option<String> {
        serde_json::to_string(&self.pipeline).ok()
    }

    fn compute(&self, context: &mut Context) -> Result<()> {
        let entity: Arc<EntityType> = context.output_type(OUTPUT)?.clone();
        let source = self.pipeline.open(&entity, &compile, onto_iceberg::read)?;
        let (name, rejected) = (source.name().to_owned(), source.rejected());
        let rows = context.write_stream(OUTPUT, &name, source.into_stream())?;
        context.log(&format!("Rows read from {name}: {rows}\n"));
        if rejected.count() > 0 {
            context.log(&format!("Rows rejected: {}\n", rejected.count()));
        }
        Ok(())
    }
}

fn compile(sql: &str, columns: &SchemaRef) -> Result<Evaluate> {
    let expression = Expression::compile(sql, columns)?;
    Ok(Box::new(move |batch| expression.evaluate(batch)))
}
