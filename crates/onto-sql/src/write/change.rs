//! UPDATE and DELETE, as queries for the keys that they apply to.

use std::sync::Arc;

use datafusion::sql::sqlparser::ast::{
    AssignmentTarget, Delete, Distinct, Expr, FromTable, Ident, LimitClause, OrderBy, OrderByExpr, OrderByKind,
    TableFactor, TableWithJoins, Update, UpdateTableFromKind, With,
};
use onto_model::{EntityType, Error, Property, Result, WriteMode};

use super::{NO_RETURNING, Planner, Write, parts, properties, refuse};
use crate::plan::Plan;
use crate::syntax;

/// The clauses that choose the rows.
struct Scope {
    with: Option<With>,
    from: Vec<TableWithJoins>,
    filter: Option<Expr>,
    order_by: Vec<OrderByExpr>,
    limit: Option<Expr>,
    distinct: bool,
}

/// The type that a statement changes, and what the statement calls it.
struct Target {
    entity: Arc<EntityType>,
    alias: String,
}

impl Target {
    fn column(&self, property: &Property) -> Expr {
        Expr::CompoundIdentifier([&self.alias, &property.name].map(|name| Ident::with_quote('"', name)).into())
    }

    fn key(&self) -> (Vec<String>, Vec<Expr>) {
        self.entity.key_properties().map(|property| (property.name.clone(), self.column(property))).unzip()
    }
}

impl Planner {
    pub(super) fn update(&mut self, update: Update, with: Option<With>) -> Result<Write> {
        refuse(&[
            (update.returning.is_some() || update.output.is_some(), "RETURNING", NO_RETURNING),
            (update.or.is_some(), "UPDATE OR …", "use a plain UPDATE"),
        ])?;
        let target = self.target(Some(&update.table))?;
        let entity = target.entity.clone();
        let mut assignments = Vec::new();
        for assignment in update.assignments {
            match (assignment.target, assignment.value) {
                (AssignmentTarget::ColumnName(name), value) => assignments.push((name, value)),
                (AssignmentTarget::Tuple(names), Expr::Tuple(values)) if names.len() == values.len() => {
                    assignments.extend(names.into_iter().zip(values));
                }
                (AssignmentTarget::Tuple(mut names), value) if names.len() == 1 => {
                    assignments.push((names.remove(0), value));
                }
                _ => {
                    return Err(Error::invalid("SET needs one value for each property").with_hint("write a = 1, b = 2"));
                }
            }
        }
        for (name, _) in &mut assignments {
            if name.0.len() == 2 && parts(name).next().map(syntax::fold) == Some(syntax::fold(&target.alias)) {
                name.0.remove(0);
            }
        }
        let set = properties(&entity, assignments.iter().map(|(name, _)| name))?;
        let values = assignments.into_iter().zip(&set).map(|((_, value), property)| self.or_default(value, property));
        let values: Vec<Expr> = values.collect();

        let mut from = vec![update.table];
        if let Some(UpdateTableFromKind::BeforeSet(more) | UpdateTableFromKind::AfterSet(more)) = update.from {
            from.extend(more);
        }
        let scope = Scope {
            with,
            from,
            filter: update.selection,
            order_by: update.order_by,
            limit: update.limit,
            distinct: false,
        };
        let (mut columns, mut items) = target.key();
        if set.iter().any(|property| entity.key.contains(&property.id)) {
            items.extend(entity.properties.iter().map(|property| {
                let given = set.iter().zip(&values).find(|(assigned, _)| assigned.id == property.id);
                given.map_or_else(|| target.column(property), |(_, value)| value.clone())
            }));
            return Ok(Write::Rekey { plan: self.select(items, scope)?, entity });
        }
        columns.extend(set.iter().map(|property| property.name.clone()));
        items.extend(values);
        Ok(Write::Query { plan: self.select(items, scope)?, entity, mode: WriteMode::Update, columns })
    }

    pub(super) fn delete(&self, delete: Delete, with: Option<With>) -> Result<Write> {
        let (FromTable::WithFromKeyword(mut from) | FromTable::WithoutKeyword(mut from)) = delete.from;
        refuse(&[
            (delete.returning.is_some() || delete.output.is_some(), "RETURNING", NO_RETURNING),
            (!delete.tables.is_empty() || from.len() > 1, "DELETE from several tables", "write DELETE FROM a USING b"),
        ])?;
        let target = self.target(from.first())?;
        from.extend(delete.using.into_iter().flatten());
        let distinct = from.len() > 1 || from.iter().any(|table| !table.joins.is_empty());
        let scope =
            Scope { with, from, filter: delete.selection, order_by: delete.order_by, limit: delete.limit, distinct };
        let (columns, items) = target.key();
        Ok(Write::Query { plan: self.select(items, scope)?, entity: target.entity, mode: WriteMode::Delete, columns })
    }

    fn target(&self, table: Option<&TableWithJoins>) -> Result<Target> {
        match table.map(|table| &table.relation) {
            Some(TableFactor::Table { name, alias, args: None, .. })
                if alias.as_ref().is_none_or(|alias| alias.columns.is_empty()) =>
            {
                let written = alias.as_ref().map(|alias| alias.name.value.as_str()).or(parts(name).last());
                Ok(Target { entity: self.entity(name)?, alias: written.unwrap_or_default().to_owned() })
            }
            _ => {
                Err(Error::invalid("only a type can be changed").with_hint("name the type after UPDATE or DELETE FROM"))
            }
        }
    }

    fn select(&self, items: Vec<Expr>, scope: Scope) -> Result<Arc<Plan>> {
        let Target { entity, .. } = self.target(scope.from.first())?;
        let mut queries = scope.with.iter().flat_map(|with| &with.cte_tables);
        if queries.any(|query| syntax::fold(&query.alias.name.value) == syntax::fold(&entity.name)) {
            return Err(Error::invalid(format!("a WITH query hides {}, the type being changed", entity.name))
                .with_hint("give the WITH query another name"));
        }
        let mut query = syntax::select(items, |select| {
            select.from = scope.from;
            select.selection = scope.filter;
            select.distinct = scope.distinct.then_some(Distinct::Distinct);
        })?;
        query.with = scope.with;
        if !scope.order_by.is_empty() {
            query.order_by = Some(OrderBy { kind: OrderByKind::Expressions(scope.order_by), interpolate: None });
        }
        query.limit_clause = scope.limit.map(|limit| LimitClause::LimitOffset {
            limit: Some(limit),
            offset: None,
            limit_by: Vec::new(),
        });
        self.query(query)
    }
}
