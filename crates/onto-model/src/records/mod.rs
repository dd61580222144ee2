//! Plain records that the catalog keeps and every front end shows.

/// Declares an enum whose variants each have one spelling, used by serde, `Display` and `FromStr` alike.
macro_rules! spelled_enum {
    ($(#[$doc:meta])* $name:ident, $what:literal { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_doc])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            /// The spelling that users see.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(text: &str) -> crate::Result<Self> {
                match text {
                    $($text => Ok(Self::$variant),)+
                    _ => Err(crate::Error::invalid(format!("{text:?} is not a {}", $what))
                        .with_hint(format!("use one of {}", [$($text),+].join(", ")))),
                }
            }
        }
    };
}

mod access;
mod quota;
mod refs;
mod runs;
mod upkeep;
mod world;

pub use access::{NewToken, Principal, Receipt, Role, TokenInfo};
pub use quota::{Quota, QuotaLimits, Resource};
pub use refs::{BranchInfo, BranchKind, RefLogEntry, Release, Scenario, ScenarioStatus};
pub use runs::{Checkpoint, RunMode, RunRecord, RunStatus};
pub use upkeep::{GcReport, VerifyReport};
pub use world::{DEFAULT_TENANT, NewWorld, Suspension, WorldInfo, WorldStatus};
