//! The constraints that one cell can break by itself.

use arrow::array::{ArrayRef, AsArray, BooleanArray, Scalar};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::cmp;
use arrow::datatypes::Float64Type;

use crate::{Property, Result, Value, equality, key, value};

/// The rows that break one constraint.
#[derive(Debug, Clone)]
pub struct Violation {
    /// Completes "the value …": `is required`, `must be at most 100`.
    pub constraint: String,
    /// A bit for each value checked, set where it breaks the constraint.
    pub rows: BooleanBuffer,
}

impl Property {
    /// Whether [`Self::violations`] can find anything.
    pub fn is_constrained(&self) -> bool {
        self.required || self.min.is_some() || self.max.is_some() || self.one_of.is_some()
    }

    /// Checks `required`, `min`, `max` and `one_of` on values of this property's type. NaN is within no bound.
    pub fn violations(&self, values: &ArrayRef) -> Result<Vec<Violation>> {
        let mut found = Vec::new();
        let mut note = |constraint: &dyn Fn() -> String, rows: BooleanBuffer| {
            if rows.count_set_bits() > 0 {
                found.push(Violation { constraint: constraint(), rows });
            }
        };
        let given = equality::not_null(values);
        if self.required {
            note(&|| "is required".into(), !&given);
        }
        if let Some(min) = &self.min {
            note(&|| format!("must be at least {min}"), &given & &!self.within(values, min, true)?.values());
        }
        if let Some(max) = &self.max {
            note(&|| format!("must be at most {max}"), &given & &!self.within(values, max, false)?.values());
        }
        if let Some(allowed) = &self.one_of {
            let names = || allowed.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
            let member = key::is_in(values, &value::to_array(allowed, &self.kind)?)?;
            note(&|| format!("must be one of {}", names()), &given & &!&member);
        }
        Ok(found)
    }

    fn within(&self, values: &ArrayRef, bound: &Value, is_lower: bool) -> Result<BooleanArray> {
        // Arrow orders floats totally, which would put -0.0 below 0 and NaN above everything.
        if let (Some(floats), Value::Float(bound)) =
            (values.as_primitive_opt::<Float64Type>(), bound.clone().coerce(&self.kind)?)
        {
            return Ok(BooleanArray::from_unary(floats, |x| if is_lower { x >= bound } else { x <= bound }));
        }
        let bound = Scalar::new(value::to_array([bound], &self.kind)?);
        Ok(if is_lower { cmp::gt_eq(values, &bound)? } else { cmp::lt_eq(values, &bound)? })
    }
}
