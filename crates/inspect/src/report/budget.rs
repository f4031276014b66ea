//! `--budget`: limits on the size of a memory or a section, or on its growth.

use std::str::FromStr;

use barelink_diag::catalog::general::USAGE;
use barelink_diag::catalog::image::OVER_BUDGET;
use barelink_diag::{Diagnostic, Result};
use serde::Serialize;

use super::text::{grouped, parse_size};
use super::{Grouping, Report};
use crate::memory::Kind;

/// `[NAME=]LIMIT`, such as `flash=60K`, `RAM=90%` or `.text=+512`.
#[derive(Clone, Debug)]
pub struct Budget {
    text: String,
    name: String,
    limits_growth: bool,
    limit: Limit,
}

#[derive(Clone, Copy, Debug)]
enum Limit {
    Bytes(u64),
    /// Of the capacity, or for growth, of the old size.
    Percent(f64),
}

#[derive(Serialize)]
pub struct Verdict {
    pub budget: String,
    pub name: String,
    /// The largest size that passes, in bytes.
    pub limit: u64,
    pub used: u64,
    pub exceeded: bool,
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (name, limit) = text.rsplit_once('=').map_or(("flash", text), |(name, limit)| (name.trim(), limit.trim()));
        let (limits_growth, limit) = limit.strip_prefix('+').map_or((false, limit), |limit| (true, limit));
        let limit = match limit.strip_suffix('%') {
            Some(percent) => {
                percent.trim().parse().ok().filter(|percent| (0.0..1e6).contains(percent)).map(Limit::Percent)
            }
            None => parse_size(limit).map(Limit::Bytes),
        };
        let limit = limit.ok_or("a budget looks like flash=60K, RAM=90% or, for growth, flash=+512")?;
        Ok(Self { text: text.into(), name: name.into(), limits_growth, limit })
    }
}

impl Budget {
    /// `old` is the earlier build, for a limit on growth.
    pub fn judge(&self, report: &Report, old: Option<&Report>) -> Result<Verdict> {
        let error = |cause: String| Diagnostic::error(&USAGE, format!("the budget `{}` {cause}", self.text));
        let (used, capacity) = self.measure(report).ok_or_else(|| {
            let regions: Vec<&str> = report.memories.iter().map(|memory| &*memory.name).collect();
            error(format!("names nothing in `{}`", report.file))
                .help(format!("use `flash`, `ram`, a section, or one of the regions {}", regions.join(", ")))
        })?;
        let base = match old {
            _ if !self.limits_growth => None,
            Some(old) => Some(self.measure(old).map_or(0, |(used, _)| used)),
            None => return Err(error("limits growth, which only `barelink diff` can measure".into())),
        };
        let allowance = match self.limit {
            Limit::Bytes(bytes) => bytes,
            Limit::Percent(percent) => {
                let whole = base.or(capacity).ok_or_else(|| {
                    error("is a share of a size that is not known".into())
                        .help("give bytes, or add `--chip` or `--map`")
                })?;
                (whole as f64 * percent / 100.0) as u64
            }
        };
        let limit = base.unwrap_or(0).saturating_add(allowance);
        Ok(Verdict { budget: self.text.clone(), name: self.name.clone(), limit, used, exceeded: used > limit })
    }

    /// The bytes used, and the capacity if it is known.
    fn measure(&self, report: &Report) -> Option<(u64, Option<u64>)> {
        let region = report.memories.iter().find(|memory| memory.name == self.name);
        let kind = [("flash", Kind::Flash), ("ram", Kind::Ram)]
            .into_iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&self.name));
        match (region, kind) {
            (Some(region), _) => Some((region.used(), region.length)),
            (None, Some((_, kind))) => {
                let in_use = report.memories.iter().filter(|memory| memory.kind == kind && memory.used() > 0);
                Some((
                    report.total().get(kind),
                    in_use.map(|memory| memory.length).try_fold(0, |sum: u64, it| sum.checked_add(it?)),
                ))
            }
            (None, None) => {
                let section = report.groups(Grouping::Section).into_iter().find(|group| group.name == self.name)?;
                Some((section.size.flash.max(section.size.ram), None))
            }
        }
    }
}

impl Verdict {
    pub fn error(&self) -> Option<Diagnostic> {
        let Self { budget, name, limit, used, exceeded } = self;
        exceeded.then(|| {
            let (excess, used) = (grouped(used - limit), grouped(*used));
            Diagnostic::error(&OVER_BUDGET, format!("{name} takes {used} bytes, {excess} over the budget `{budget}`"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spaces_mean_nothing() {
        let budget: Budget = " RAM = +2 %".parse().unwrap();
        assert!(budget.name == "RAM" && budget.limits_growth && matches!(budget.limit, Limit::Percent(2.0)));
    }
}
