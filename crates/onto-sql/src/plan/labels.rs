//! What result columns are called: an alias or expression as it was written, a property as the schema spells it.

use std::collections::HashSet;

use arrow::datatypes::{Field, FieldRef};
use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::sql::sqlparser::ast::{Expr as SqlExpr, SelectItem, Statement};

use super::Declared;
use crate::catalog::Shape;
use crate::syntax::{self, fold};

/// How to present one result column.
pub(crate) struct Label {
    name: String,
    /// The property that it shows unchanged, if any.
    source: Option<FieldRef>,
}

impl Label {
    /// `field` under this label. A `json` property stays marked as JSON.
    pub fn apply(&self, field: Field) -> Field {
        match self.source.as_ref().filter(|source| source.data_type() == field.data_type()) {
            Some(source) => source.as_ref().clone().with_name(&self.name),
            None => field.with_name(&self.name),
        }
    }
}

/// What an item of a SELECT says about its column's name.
#[derive(Clone)]
enum Name {
    /// An alias, or the text of an expression.
    Given(String),
    Column(String),
}

/// The names written before the first `*` of a SELECT, and those after the last, last first.
#[derive(Default)]
pub(super) struct Written {
    leading: Vec<Name>,
    trailing: Vec<Name>,
    has_star: bool,
}

impl Written {
    /// Notes the names, and gives an alias to each item whose name may repeat, which DataFusion would refuse.
    pub fn take(statement: &mut Statement) -> Self {
        let Some(items) = syntax::result_items(statement) else { return Self::default() };
        let selects_all = items.iter().any(|item| matches!(item, SelectItem::Wildcard(_)));
        let mut seen = HashSet::new();
        let mut names = Vec::new();
        for (at, item) in items.iter_mut().enumerate() {
            names.push(match item {
                SelectItem::ExprWithAlias { alias, .. } => Some(Name::Given(alias.value.clone())),
                SelectItem::UnnamedExpr(expr) => {
                    let column = column_name(expr);
                    let is_unique = !selects_all && column.as_ref().is_some_and(|name| seen.insert(fold(name)));
                    let name = column.map_or_else(|| Name::Given(expr.to_string()), Name::Column);
                    if !is_unique {
                        *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias: syntax::unique_name(at) };
                    }
                    Some(name)
                }
                _ => None,
            });
        }
        Self {
            leading: names.iter().map_while(Clone::clone).collect(),
            trailing: names.iter().rev().map_while(Clone::clone).collect(),
            has_star: names.iter().any(Option::is_none),
        }
    }

    pub fn labels(&self, plan: &LogicalPlan, shapes: &[Shape]) -> Vec<Label> {
        let fields = plan.schema().fields();
        // Unnesting a struct, or UNION BY NAME, makes more columns than were written.
        let aligned = self.has_star || self.leading.len() == fields.len();
        let label = |(at, field): (usize, &FieldRef)| {
            let source = source(plan, at, shapes);
            let spelled = |name: &str| {
                let mut better = source.into_iter().chain([field]).map(|field| field.name().as_str());
                better.find(|spelling| fold(spelling) == fold(name)).unwrap_or(name).to_owned()
            };
            let name = match self.leading.get(at).or(self.trailing.get(fields.len() - 1 - at)).filter(|_| aligned) {
                Some(Name::Given(name)) => name.clone(),
                Some(Name::Column(name)) => spelled(name),
                None => spelled(field.name()),
            };
            Label { name, source: source.cloned() }
        };
        fields.iter().enumerate().map(label).collect()
    }
}

fn column_name(expr: &SqlExpr) -> Option<String> {
    match expr {
        SqlExpr::Identifier(name) => Some(name.value.clone()),
        SqlExpr::CompoundIdentifier(parts) => parts.last().map(|name| name.value.clone()),
        _ => None,
    }
}

/// The table column that column `at` of `plan` passes on unchanged.
fn source<'a>(plan: &LogicalPlan, at: usize, shapes: &'a [Shape]) -> Option<&'a FieldRef> {
    let below = |column: &Column| {
        let mut inputs = plan.inputs().into_iter();
        inputs.find_map(|input| source(input, input.schema().maybe_index_of_column(column)?, shapes))
    };
    match plan {
        LogicalPlan::TableScan(scan) => shapes.get(Declared::of(scan)?.slot)?.columns.fields().get(at),
        LogicalPlan::SubqueryAlias(alias) => source(&alias.input, at, shapes),
        LogicalPlan::Projection(projection) => match projection.expr.get(at)? {
            Expr::Alias(alias) => below(alias.expr.try_as_col()?),
            other => below(other.try_as_col()?),
        },
        LogicalPlan::Union(union) => {
            let mut sources = union.inputs.iter().map(|input| source(input, at, shapes));
            let first = sources.next()??;
            sources.all(|other| other.is_some_and(|other| other.metadata() == first.metadata())).then_some(first)
        }
        LogicalPlan::RecursiveQuery(_) => None,
        _ => below(&plan.schema().iter().nth(at)?.into()),
    }
}
