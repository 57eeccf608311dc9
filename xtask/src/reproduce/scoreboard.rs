//! Every claim with its verdict, as CSV, Markdown and HTML.

use spinflip::terminal::significant;
use spinflip_formats::table::{Cell, TableWriter};
use spinflip_plot::Page;

use super::claim::{Claim, Verdict};

pub const RULES: &str = "A value with an error holds within 3 combined standard deviations. One without holds within 3 \
    of our standard deviations, or 10% if that is more. Agreement is too uncertain to count where our error would \
    admit zero as well, and is over twice the paper's. A bound holds if our value meets it. \"Most\" is over 50%, \
    \"many\" at least 25%, \"almost all\" at least 85%, and \"several orders of magnitude\" at least 100 times.";
const HEADINGS: [&str; 6] = ["Where", "Claim", "Stated", "Ours", "Tolerance", "Verdict"];

struct Row {
    section: &'static str,
    exhibit: &'static str,
    claim: Claim,
}

#[derive(Default)]
pub struct Scoreboard {
    rows: Vec<Row>,
    /// Each cause that applies, once; the verdicts cite them by number.
    causes: Vec<&'static str>,
}

impl Scoreboard {
    pub fn add(&mut self, section: &'static str, exhibit: &'static str, claims: Vec<Claim>) {
        for claim in claims {
            self.causes.extend(claim.cause().filter(|cause| !self.causes.contains(cause)));
            self.rows.push(Row { section, exhibit, claim });
        }
    }

    pub fn unexplained(&self) -> Vec<String> {
        let rows = self.rows.iter().filter(|row| row.claim.is_unexplained());
        rows.map(|row| format!("{}: {}", row.exhibit, row.claim.text)).collect()
    }

    pub fn table(&self) -> TableWriter {
        let mut table =
            TableWriter::new(["where", "claim", "stated", "ours", "ours_sd", "tolerance", "verdict", "cause"]);
        for Row { exhibit, claim, .. } in &self.rows {
            let before = [*exhibit, &claim.text, &claim.stated.text()].map(Cell::from);
            let numbers = [claim.ours.value, claim.ours.sd, claim.tolerance().unwrap_or(f64::NAN)].map(Cell::from);
            let after = [claim.verdict().text(), claim.cause().unwrap_or_default()].map(Cell::from);
            table.row(before.into_iter().chain(numbers).chain(after));
        }
        table
    }

    pub fn show(&self, page: &mut Page) {
        self.sections().for_each(|(caption, rows)| page.table(&caption, &HEADINGS.map(String::from), &rows));
        self.notes().for_each(|note| page.paragraph(&note));
    }

    pub fn markdown(&self) -> String {
        let heading = format!("| {} |\n|{}\n", HEADINGS.join(" | "), "---|".repeat(HEADINGS.len()));
        let table = |(caption, rows): (String, Vec<Vec<String>>)| {
            let rows: String = rows.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
            format!("### {caption}\n\n{heading}{rows}\n")
        };
        self.sections().map(table).chain(self.notes().map(|note| note + "\n")).collect()
    }

    /// The caption and the rows of each section's table.
    fn sections(&self) -> impl Iterator<Item = (String, Vec<Vec<String>>)> {
        self.rows.chunk_by(|a, b| a.section == b.section).map(|rows| {
            let count = |verdict| rows.iter().filter(|row| row.claim.verdict() == verdict).count();
            let (held, failed) = (count(Verdict::Holds), count(Verdict::Differs));
            let caption = format!("{}: {held} of {} tested claims hold", rows[0].section, held + failed);
            (caption, rows.iter().map(|row| self.cells(row)).collect())
        })
    }

    fn cells(&self, Row { exhibit, claim, .. }: &Row) -> Vec<String> {
        let note = match self.causes.iter().position(|&cause| Some(cause) == claim.cause()) {
            Some(index) => format!(" ({})", index + 1),
            None if claim.is_unexplained() => ", cause unknown".into(),
            None => String::new(),
        };
        let tolerance = claim.tolerance().map(|tolerance| format!("± {}", significant(tolerance, 2)));
        let (stated, ours, verdict) =
            (claim.stated.text(), claim.ours.text(), claim.verdict().text().to_owned() + &note);
        vec![(*exhibit).into(), claim.text.clone(), stated, ours, tolerance.unwrap_or_default(), verdict]
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        (1..).zip(&self.causes).map(|(number, cause)| format!("{number}. {cause}"))
    }
}
