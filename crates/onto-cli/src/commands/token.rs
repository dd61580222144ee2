//! `onto token`

use std::time::Duration;

use chrono::{DateTime, Utc};
use onto_model::records::{NewToken, Principal, Role, TokenInfo};
use onto_model::{Result, Value};

use crate::arguments::{long_duration, parsed};
use crate::context::Context;
use crate::output::{Span, Table, Tone, text};
use crate::report::json;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Make a token, and the store if there is none; the token is printed alone, and never shown again
    Create {
        /// Who is named in its commits
        #[arg(long)]
        user: String,
        /// reader, writer, admin or operator
        #[arg(long, value_parser = parsed::<Role>)]
        role: Role,
        /// Whose worlds it sees [default: your token's tenant, else default]
        #[arg(long)]
        tenant: Option<String>,
        /// How long it works, such as 30d [default: until it is revoked]
        #[arg(long, value_name = "DURATION", value_parser = long_duration)]
        expires: Option<Duration>,
        /// What it is for
        #[arg(long, short, default_value = "", hide_default_value = true)]
        description: String,
    },
    /// List the tokens, without their secrets
    List,
    /// Stop a token from working
    Revoke {
        /// Its id, as `onto token list` shows it
        id: String,
    },
}

pub fn run(context: &Context, action: Action) -> Result<()> {
    let out = &context.out;
    match action {
        Action::Create { user, role, tenant, expires, description } => {
            let store = context.store_or_new()?;
            let tenant = tenant.unwrap_or_else(|| onto_client::own_tenant(store.as_ref()).into());
            let principal = Principal { tenant, user, role };
            let (info, secret) = store.create_token(NewToken { principal, description, lifetime: expires })?;
            let fields = flat(&info).into_iter().chain([("token", secret.as_str().into())]);
            out.result(json::object(fields), || out.say(secret.as_str()))
        }
        Action::List => {
            let tokens = context.store()?.tokens()?;
            let mut table = Table::new(["id", "tenant", "user", "role", "status", "created", "expires", "description"]);
            for token in &tokens {
                let Principal { tenant, user, role } = &token.principal;
                table.row([
                    Tone::Name.of(&token.id),
                    tenant.into(),
                    user.into(),
                    role.as_str().into(),
                    status(token),
                    text::time(token.created_at).into(),
                    token.expires_at.map_or_else(|| "never".into(), text::time).into(),
                    token.description.as_str().into(),
                ]);
            }
            out.result(json::list(&tokens, |token| json::object(flat(token))), || {
                out.table(table, "There are no tokens. Make one with `onto token create --user NAME --role ROLE`.")
            })
        }
        Action::Revoke { id } => {
            context.store()?.revoke_token(&id)?;
            out.result(json::object([("revoked", id.as_str().into())]), || out.say("Revoked the token"))
        }
    }
}

fn status(token: &TokenInfo) -> Span {
    if token.revoked_at.is_some() {
        Tone::Bad.of("revoked")
    } else if token.expires_at.is_some_and(|end| end <= Utc::now()) {
        Tone::Changed.of("expired")
    } else {
        Tone::Good.of("active")
    }
}

fn flat(token: &TokenInfo) -> [(&'static str, Value); 8] {
    let time = |time: Option<DateTime<Utc>>| time.map(|time| Value::Timestamp(time.timestamp_micros())).into();
    [
        ("id", token.id.as_str().into()),
        ("tenant", token.principal.tenant.as_str().into()),
        ("user", token.principal.user.as_str().into()),
        ("role", token.principal.role.as_str().into()),
        ("description", token.description.as_str().into()),
        ("created_at", time(Some(token.created_at))),
        ("expires_at", time(token.expires_at)),
        ("revoked_at", time(token.revoked_at)),
    ]
}
