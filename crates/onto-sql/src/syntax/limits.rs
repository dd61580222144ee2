//! Limits on a statement's size, checked before anything recurses over it.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{Query, Statement, TableFactor, Visit, Visitor};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};
use onto_model::{Error, Result};

use super::fold;

const MAX_BYTES: usize = 16 << 20;
const MAX_NESTING: usize = 64;
const MAX_OPERATORS: usize = 2000;
const MAX_TABLES: usize = 256;
/// A common table expression is copied to each place that uses it, so a short text can make a vast plan.
const MAX_EXPANDED_TABLES: usize = 2000;
/// The parser takes a few levels for each level of brackets.
pub(super) const PARSER_RECURSION: usize = 4 * MAX_NESTING;

pub(super) fn check_length(sql: &str) -> Result<()> {
    if sql.len() > MAX_BYTES {
        return Err(Error::invalid(format!("the SQL is longer than {} MiB", MAX_BYTES >> 20))
            .with_hint("pass long values as parameters, and load many rows from a file or table"));
    }
    Ok(())
}

pub(crate) fn too_deep() -> Error {
    Error::invalid(format!("the SQL nests more than {MAX_NESTING} deep")).with_hint("name the inner parts with WITH")
}

fn check_tables(count: usize) -> Result<()> {
    if count > MAX_TABLES {
        return Err(Error::invalid(format!("the SQL combines more than {MAX_TABLES} tables or queries"))
            .with_hint("list constant rows with VALUES, or split the statement"));
    }
    Ok(())
}

/// How tall the tree inside one pair of brackets can be.
#[derive(Default)]
struct Level {
    /// Operators so far in the present item of the list.
    operators: usize,
    /// The tallest bracket in that item.
    inner: usize,
    tallest: usize,
}

/// The parser builds `a + b + c …` in a loop, so its own limit does not bound the height of the tree.
pub(super) fn check_tokens(tokens: &[TokenWithSpan]) -> Result<()> {
    let (mut level, mut outer, mut set_operations) = (Level::default(), Vec::new(), 0);
    for token in tokens {
        let keyword = if let Token::Word(word) = &token.token { Some(word.keyword) } else { None };
        match (&token.token, keyword) {
            (Token::LParen | Token::LBracket | Token::LBrace, _) => {
                level.operators += 1;
                outer.push(std::mem::take(&mut level));
            }
            (Token::RParen | Token::RBracket | Token::RBrace, _) => {
                let closed = std::mem::replace(&mut level, outer.pop().unwrap_or_default());
                level.inner = level.inner.max(closed.tallest);
            }
            (Token::Comma, _) => level = Level { tallest: level.tallest, ..Level::default() },
            (_, Some(Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT | Keyword::MINUS)) => set_operations += 1,
            (Token::Number(..) | Token::SingleQuotedString(_) | Token::Placeholder(_), _) => {}
            (_, Some(Keyword::NoKeyword | Keyword::WHEN | Keyword::THEN | Keyword::ID | Keyword::NAME)) => {}
            _ => level.operators += 1,
        }
        level.tallest = level.tallest.max(level.operators + level.inner);
        if outer.len() > MAX_NESTING {
            return Err(too_deep());
        }
        if level.tallest > MAX_OPERATORS {
            return Err(Error::invalid(format!("an expression has more than {MAX_OPERATORS} operators and keywords"))
                .with_hint("write a long chain of OR as IN (…)"));
        }
    }
    check_tables(set_operations)
}

/// Checks how many tables the statement names, and how many its plan would read.
pub(crate) fn check_tree(statement: &Statement) -> Result<()> {
    let mut count = TableCount::default();
    let walk = statement.visit(&mut count);
    check_tables(count.written)?;
    if walk.is_break() {
        return Err(Error::invalid(format!("the WITH queries expand to more than {MAX_EXPANDED_TABLES} tables"))
            .with_hint("use each WITH query fewer times"));
    }
    Ok(())
}

#[derive(Default)]
struct TableCount {
    written: usize,
    expanded: usize,
    /// `expanded` at the start of each query that is being visited.
    starts: Vec<usize>,
    /// The name of each WITH query, by its address.
    names: HashMap<*const Query, String>,
    /// How many tables each such name stands for.
    sizes: HashMap<String, usize>,
}

impl Visitor for TableCount {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let named = query.with.iter().flat_map(|with| &with.cte_tables);
        self.names.extend(named.map(|named| (&raw const *named.query, fold(&named.alias.name.value))));
        self.starts.push(self.expanded);
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let size = self.expanded - self.starts.pop().unwrap_or_default();
        if let Some(name) = self.names.remove(&std::ptr::from_ref(query)) {
            let known = self.sizes.entry(name).or_insert(1);
            *known = size.max(*known);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<()> {
        let name = if let TableFactor::Table { name, .. } = table { name.0.last() } else { None };
        let size = name.and_then(|name| self.sizes.get(&fold(&name.as_ident()?.value)));
        self.written += 1;
        self.expanded += size.unwrap_or(&1);
        if self.expanded > MAX_EXPANDED_TABLES { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
