//! Small edits to the text of a statement, at places that its syntax tree points out.

use std::collections::HashSet;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{Expr, Statement, Value as SqlValue, visit_expressions, visit_relations};
use datafusion::sql::sqlparser::tokenizer::{Location, Span};
use onto_model::{Error, Result};

use crate::syntax::fold;

/// A stretch of the text, and what to write instead.
pub(super) type Edit = (Span, String);

/// The names of the parameters in the order that they are bound, and the edits that number each `?`.
pub(super) fn parameters(statement: &Statement) -> Result<(Vec<String>, Vec<Edit>)> {
    let mut written = Vec::new();
    let _: ControlFlow<()> = visit_expressions(statement, |expr| {
        if let Expr::Value(value) = expr
            && let SqlValue::Placeholder(text) = &value.value
        {
            written.push((value.span, text.clone()));
        }
        ControlFlow::Continue(())
    });
    written.sort_by_key(|(span, _)| span.start);
    if written.iter().all(|(_, text)| text == "?") {
        let numbered = written.into_iter().zip(1_usize..);
        return Ok(numbered.map(|((span, _), number)| (number.to_string(), (span, format!(" ${number} ")))).unzip());
    }

    let unclear = || {
        Error::invalid("the order of the statement's parameters is unclear")
            .with_hint("write them all as ?, all as $name, or as $1, $2 and so on without gaps")
    };
    let names = written.iter().map(|(_, text)| text.strip_prefix(['$', ':']).map(str::to_owned).ok_or_else(unclear));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    if names.iter().any(|name| name.parse::<usize>().is_ok()) {
        names = (1..=names.len()).map(|number| number.to_string()).collect();
        if !names.iter().all(|name| seen.contains(name)) {
            return Err(unclear());
        }
    }
    Ok((names, Vec::new()))
}

/// The edits that remove these folded names, or the last of them, from before the names of tables.
pub(super) fn qualifiers(statement: &Statement, known: &[String]) -> Vec<Edit> {
    let mut edits = Vec::new();
    let _: ControlFlow<()> = visit_relations(statement, |name| {
        let parts: Vec<_> = name.0.iter().filter_map(|part| part.as_ident()).collect();
        if let Some((table, before @ [first, ..])) = parts.split_last()
            && known.ends_with(&before.iter().map(|part| fold(&part.value)).collect::<Vec<_>>())
        {
            edits.push((Span::new(first.span.start, table.span.start), " ".to_owned()));
        }
        ControlFlow::Continue(())
    });
    edits
}

pub(super) fn edited(sql: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(span, _)| span.start);
    let mut edits = edits.into_iter().peekable();
    let (mut here, mut resume) = (Location::new(1, 1), Location::new(1, 1));
    let mut result = String::with_capacity(sql.len());
    for character in sql.chars() {
        if let Some((span, text)) = edits.next_if(|(span, _)| span.start <= here) {
            result.push_str(&text);
            resume = span.end;
        }
        if here >= resume {
            result.push(character);
        }
        here = match character {
            '\n' => Location::new(here.line + 1, 1),
            _ => Location::new(here.line, here.column + 1),
        };
    }
    result
}
