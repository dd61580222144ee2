//! From text to a syntax tree. Trees can be deep, so they live and die on the runtime's threads.

pub(crate) mod limits;
mod literals;
mod names;

use datafusion::sql::sqlparser::ast::{
    Distinct, Expr, OrderBy, OrderByKind, Query, Select, SelectItem, SetExpr, Statement, TableWithJoins,
};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use onto_model::{Error, Result};

use crate::errors::syntax;
pub(crate) use literals::{decimal_shape, keep_long_numbers, literal};
pub(crate) use names::{Spellings, find_name, fold, is_unique_name, unique_name};

/// Parses exactly one statement.
pub(crate) fn statement(sql: &str) -> Result<Statement> {
    let mut statements = parser(sql)?.parse_statements().map_err(|error| syntax(&error))?;
    match (statements.pop(), statements.is_empty()) {
        (Some(only), true) => Ok(only),
        (Some(_), false) => Err(Error::invalid("the SQL holds more than one statement")
            .with_hint("run them one at a time; a transaction makes several writes one commit")),
        (None, _) => Err(Error::invalid("the SQL is empty").with_hint("write a statement such as SELECT * FROM Type")),
    }
}

/// Parses exactly one expression.
pub(crate) fn expression(sql: &str) -> Result<Expr> {
    let mut parser = parser(sql)?;
    let parsed = parser.parse_expr().and_then(|expr| parser.expect_token(&Token::EOF).map(|_| expr));
    parsed.map_err(|error| syntax(&error))
}

/// Whether the statement changes data. One that neither reads nor changes data is refused.
pub(crate) fn writes(statement: &Statement) -> Result<bool> {
    match statement {
        Statement::Insert(_) | Statement::Update(_) | Statement::Delete(_) => Ok(true),
        Statement::Query(query) => match &*query.body {
            SetExpr::Insert(inner) | SetExpr::Update(inner) | SetExpr::Delete(inner) | SetExpr::Merge(inner) => {
                writes(inner)
            }
            _ => Ok(false),
        },
        Statement::Explain { statement, .. } if !writes(statement)? => Ok(false),
        Statement::Explain { .. } => Err(Error::invalid("EXPLAIN takes only a query")),
        other => {
            let text = other.to_string();
            let verb = text.split_whitespace().next().unwrap_or_default();
            let hint = match verb {
                "CREATE" | "ALTER" | "DROP" => "change types and properties by applying a schema",
                "SHOW" | "DESCRIBE" | "DESC" => "`onto schema show` lists the types and their properties",
                "COPY" => "move files in and out with `onto import` and `onto export`",
                "BEGIN" | "START" | "COMMIT" | "ROLLBACK" => "group writes with a branch's transaction()",
                _ => "use SELECT, INSERT, UPDATE or DELETE",
            };
            Err(Error::invalid(format!("{verb} statements are not supported")).with_hint(hint))
        }
    }
}

/// The query `SELECT items`, after `adjust` has added the other clauses.
pub(crate) fn select(items: Vec<Expr>, adjust: impl FnOnce(&mut Select)) -> Result<Box<Query>> {
    let mut query = parser("SELECT 1")?.parse_query().map_err(|error| syntax(&error))?;
    if let SetExpr::Select(select) = &mut *query.body {
        let named = items.into_iter().enumerate();
        select.projection =
            named.map(|(at, expr)| SelectItem::ExprWithAlias { expr, alias: unique_name(at) }).collect();
        adjust(select);
    }
    Ok(query)
}

/// The list of the SELECT that names the statement's result columns.
pub(crate) fn result_items(statement: &mut Statement) -> Option<&mut Vec<SelectItem>> {
    let Statement::Query(query) = statement else { return None };
    let mut body = query.pipe_operators.is_empty().then_some(&mut *query.body)?;
    loop {
        body = match body {
            SetExpr::Select(select) => return Some(&mut select.projection),
            SetExpr::Query(inner) => &mut inner.body,
            SetExpr::SetOperation { left, .. } => left,
            _ => return None,
        };
    }
}

/// Under DISTINCT, DataFusion can order by a selected expression only through its alias.
pub(crate) fn order_by_aliases(statement: &mut Statement) {
    let Statement::Query(query) = statement else { return };
    let (SetExpr::Select(select), Some(OrderBy { kind: OrderByKind::Expressions(orders), .. })) =
        (&*query.body, &mut query.order_by)
    else {
        return;
    };
    if select.distinct != Some(Distinct::Distinct) {
        return;
    }
    // A bare name or a number already means a result column.
    for order in orders.iter_mut().filter(|order| !matches!(order.expr, Expr::Identifier(_) | Expr::Value(_))) {
        let alias = select.projection.iter().find_map(|item| match item {
            SelectItem::ExprWithAlias { expr, alias } if *expr == order.expr => Some(alias.clone()),
            _ => None,
        });
        if let Some(alias) = alias {
            order.expr = Expr::Identifier(alias);
        }
    }
}

/// The FROM item for the table called `name`.
pub(crate) fn table(name: &str) -> Result<TableWithJoins> {
    let tokens = vec![Token::make_word(name, Some('"'))];
    Parser::new(&GenericDialect).with_tokens(tokens).parse_table_and_joins().map_err(|error| syntax(&error))
}

fn parser(sql: &str) -> Result<Parser<'static>> {
    limits::check_length(sql)?;
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize_with_location();
    let mut tokens = tokens.map_err(|error| syntax(&error.into()))?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    quote_keywords_used_as_names(&mut tokens);
    limits::check_tokens(&tokens)?;
    Ok(Parser::new(&GenericDialect).with_recursion_limit(limits::PARSER_RECURSION).with_tokens_with_locations(tokens))
}

/// Lets `Order`, `Group` and `User` be names, and any keyword beside a dot.
fn quote_keywords_used_as_names(tokens: &mut [TokenWithSpan]) {
    let is = |token: Option<&Token>, keyword| matches!(token, Some(Token::Word(word)) if word.keyword == keyword);
    for at in 0..tokens.len() {
        let before = at.checked_sub(1).and_then(|at| tokens.get(at)).map(|token| &token.token);
        let after = tokens.get(at + 1).map(|token| &token.token);
        let Token::Word(word) = &tokens[at].token else { continue };
        let is_name = match word.keyword {
            Keyword::NoKeyword => false,
            _ if before == Some(&Token::Period) || after == Some(&Token::Period) => true,
            Keyword::ORDER | Keyword::GROUP => !is(after, Keyword::BY) && !is(before, Keyword::WITHIN),
            Keyword::USER => true,
            _ => false,
        };
        if is_name {
            tokens[at].token = Token::make_word(&word.value, Some('"'));
        }
    }
}
