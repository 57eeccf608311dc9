//! The files of a run: each exhibit's, the scoreboard's, and the page that shows them all.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use spinflip::{Error, terminal};
use spinflip_formats::table::{Cell, TableWriter};
use spinflip_plot::{Figure, Page};

use super::scoreboard::{self, Scoreboard};
use super::{Body, Exhibit, Made, Section};

const PAGE: &str = "index.html";

pub struct Output {
    folder: PathBuf,
    sections: Vec<(&'static str, Page)>,
    scoreboard: Scoreboard,
}

impl Output {
    pub fn new(folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(&folder).map_err(Error::writing(&folder))?;
        Ok(Self { folder, sections: Vec::new(), scoreboard: Scoreboard::default() })
    }

    pub fn add(&mut self, section: &Section, exhibit: &Exhibit, Made { body, claims }: Made) -> Result<()> {
        if self.sections.last().is_none_or(|(name, _)| *name != section.name) {
            self.sections.push((section.name, Page::new(section.title)));
        }
        let (page, name) = (&mut self.sections.last_mut().expect("one was just added").1, exhibit.name);
        let (caption, mut files) = (format!("{name}: {}", exhibit.caption), Vec::new());
        let mut draw = |figure: &Figure| {
            let rendered = figure.render()?;
            page.figure(&rendered.svg, &caption);
            files.extend([("svg", rendered.svg.into_bytes()), ("png", rendered.png)]);
            anyhow::Ok(())
        };
        let numbers = match body {
            Body::Figure(figure) => draw(&figure).map(|()| numbers_of(&figure))?,
            Body::Derived(figure, numbers) => draw(&figure).map(|()| *numbers)?,
            Body::Table(rows) => {
                page.table(&caption, &rows[0], &rows[1..]);
                let mut table = TableWriter::new(rows[0].clone());
                rows.into_iter().skip(1).for_each(|row| table.row(row));
                table
            }
        };
        files.push(("csv", numbers.into_bytes()));
        self.scoreboard.add(section.title, name, claims);
        files.iter().try_for_each(|(extension, bytes)| self.write(&format!("{name}.{extension}"), bytes))
    }

    /// Writes the scoreboard and the page, and returns the claims that fail for no known cause.
    pub fn finish(self, description: &str) -> Result<Vec<String>> {
        let mut page = Page::new("Reproducing the papers");
        page.paragraph(description);
        self.sections.iter().for_each(|(_, section)| page.append(section));
        page.heading("Scoreboard");
        page.paragraph(scoreboard::RULES);
        self.scoreboard.show(&mut page);
        let markdown = self.scoreboard.markdown();
        self.write("scoreboard.csv", &self.scoreboard.table().into_bytes())?;
        self.write("scoreboard.md", markdown.as_bytes())?;
        self.write(PAGE, page.to_html().as_bytes())?;
        terminal::print(&format!("{markdown}\nPage: {}", self.folder.join(PAGE).display()))?;
        Ok(self.scoreboard.unexplained())
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.folder.join(name);
        Ok(fs::write(&path, bytes).map_err(Error::writing(&path))?)
    }
}

/// A row for each point and cell that the figure draws.
fn numbers_of(figure: &Figure) -> TableWriter {
    let mut table =
        TableWriter::new(["panel", "title", "series", "name", "x_axis", "y_axis", "x", "y", "low", "high", "value"]);
    for (panel, all) in figure.series().iter().enumerate() {
        for (number, series) in all.iter().enumerate() {
            let [x_axis, y_axis] = series.axes.map(Cell::from);
            let place =
                [(panel + 1).into(), series.title.into(), (number + 1).into(), series.name.into(), x_axis, y_axis];
            series.rows.iter().for_each(|row| table.row(place.iter().cloned().chain(row.map(Cell::from))));
        }
    }
    table
}
