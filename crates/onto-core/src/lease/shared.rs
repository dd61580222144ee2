//! Leases that hold across machines, kept by PostgreSQL.

use chrono::{DateTime, SubsecRound, Utc};
use onto_catalog::PostgresCatalog;
use onto_model::Result;
use tempfile::TempDir;

use super::{Claim, Guard, Holder, Lease, Leases};
use crate::store::failed;

impl Leases for PostgresCatalog {
    fn claim(&self, claim: Claim) -> Result<Lease> {
        let claim = match claim {
            // Writers who start in the same second then share one claim, and its round trip.
            Claim::Writing { world, since } => Claim::Writing { world, since: since.trunc_subsecs(0) },
            reading => reading,
        };
        self.presence()?.claim(&claim.encode()).map(Lease::keeping)
    }

    fn process_holder(&self) -> Result<String> {
        Ok(self.presence()?.own_holder().to_string())
    }

    fn new_holder(&self) -> Result<Holder> {
        let (number, held) = self.presence()?.new_holder()?;
        Ok(Holder::new(number.to_string(), held))
    }

    fn scratch_folder(&self) -> Result<TempDir> {
        TempDir::with_prefix("onto-").map_err(failed("make a folder in", &std::env::temp_dir()))
    }

    fn is_alive(&self, holder: &str) -> Result<bool> {
        holder.parse().map_or(Ok(false), |number| PostgresCatalog::is_alive(self, number))
    }

    fn claims(&self) -> Result<Vec<Claim>> {
        let claims = PostgresCatalog::claims(self)?;
        Ok(claims.iter().filter_map(|bytes| Claim::decode(bytes.first_chunk()?)).collect())
    }

    fn lock_upkeep(&self, exclusive: bool) -> Result<Guard> {
        Ok(Box::new(PostgresCatalog::lock_upkeep(self, exclusive)?))
    }

    fn now(&self) -> Result<DateTime<Utc>> {
        PostgresCatalog::now(self)
    }
}
