//! Enums, paired variant by variant.

use onto_model::merge::{ConflictKind, Strategy};
use onto_model::records::{BranchKind, Resource, Role, RunMode, RunStatus, ScenarioStatus, Suspension, WorldStatus};
use onto_model::schema::OnDelete;
use onto_model::{Error, Result, WriteMode};
use onto_service::Baseline;

use crate::v1;

/// The variant that a number stands for in the protobuf enum `Wire`.
pub fn enum_from<Wire: TryFrom<i32>, T: TryFrom<Wire, Error = Error>>(number: i32) -> Result<T> {
    known::<Wire>(number)?.try_into()
}

/// The protobuf enum with this number.
pub fn known<Wire: TryFrom<i32>>(number: i32) -> Result<Wire> {
    let name = std::any::type_name::<Wire>().rsplit(':').next().unwrap_or_default();
    Wire::try_from(number).map_err(|_| Error::invalid(format!("{number} is not a value of {name}")))
}

macro_rules! paired {
    ($($model:ident = $wire:ident { $($variant:ident),+ })+) => {$(
        impl From<$model> for v1::$wire {
            fn from(model: $model) -> Self {
                match model {
                    $($model::$variant => Self::$variant,)+
                }
            }
        }

        impl TryFrom<v1::$wire> for $model {
            type Error = Error;

            fn try_from(wire: v1::$wire) -> Result<Self> {
                let pairs = [$((v1::$wire::$variant, Self::$variant)),+];
                pairs.into_iter().find(|pair| pair.0 == wire).map(|pair| pair.1).ok_or_else(|| {
                    let names = pairs.map(|pair| pair.0.as_str_name()).join(", ");
                    Error::invalid(format!("a {} must be given", stringify!($wire)))
                        .with_hint(format!("choose from: {names}"))
                })
            }
        }
    )+};
}

paired! {
    Baseline = Baseline { Origin, Head }
    BranchKind = BranchKind { Branch, Scenario, Run }
    ConflictKind = ConflictKind { Cell, AddAdd, DeleteModify, DropModify, Schema }
    OnDelete = OnDelete { Restrict, Cascade, SetNull }
    Resource = Resource { Branches, Releases, Entities, StorageBytes }
    Role = Role { Reader, Writer, Admin, Operator }
    RunMode = RunMode { Full, Incremental, UpToDate }
    RunStatus = RunStatus { Running, Success, Failed }
    ScenarioStatus = CounterfactualStatus { Active, Applied, Discarded }
    Strategy = MergeStrategy { FailOnConflict, SourceWins, TargetWins }
    Suspension = Suspension { Quota, Manual }
    WorldStatus = WorldStatus { Creating, Active, Suspended, Deleting, Deleted }
    WriteMode = WriteMode { Upsert, Insert, Update, Delete, Replace }
}
