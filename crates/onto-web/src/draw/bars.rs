//! Bars: for a quota, and for a metric in several scenarios.

use maud::{Markup, html};

use crate::parts::Tone;

/// One figure of a chart.
pub struct Bar {
    /// What it is of.
    pub label: String,
    /// The value as it is shown.
    pub figure: String,
    /// The value, which is finite.
    pub value: f64,
    /// It is only there to compare the others with.
    pub is_muted: bool,
}

/// Bars on one scale, which includes zero.
pub fn chart(title: &str, bars: &[Bar]) -> Markup {
    let (low, high) = bars.iter().fold((0_f64, 0_f64), |(low, high), bar| (low.min(bar.value), high.max(bar.value)));
    let place = |value: f64| {
        if high > low { (value - low) / (high - low) } else { 0.0 }
    };
    html! {
        figure.chart {
            figcaption { (title) }
            @for bar in bars {
                span.muted { (bar.label) }
                (span(place(bar.value.min(0.0)), place(bar.value.max(0.0)), if bar.is_muted { Tone::Plain } else {
                    Tone::Accent
                }))
                span.number { (bar.figure) }
            }
        }
    }
}

/// How much of a limit is used.
pub fn gauge(used: u64, limit: Option<u64>) -> Markup {
    let share = limit.map_or(0.0, |limit| if used >= limit { 1.0 } else { used as f64 / limit as f64 });
    let tone = match share {
        1.0.. => Tone::Bad,
        0.8.. => Tone::Warn,
        _ => Tone::Accent,
    };
    html! { div.gauge { (span(0.0, share, tone)) } }
}

/// A bar between two shares of the width.
fn span(from: f64, to: f64, tone: Tone) -> Markup {
    let percent = |share: f64| format!("{:.2}%", share * 100.0);
    html! {
        svg class={ "span " (tone.class()) } aria-hidden="true" {
            rect x=(percent(from)) width=(percent(to - from)) height="100%" rx="3" {}
        }
    }
}
