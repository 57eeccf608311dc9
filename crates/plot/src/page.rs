//! An HTML page that needs no other file.

use html_escape::encode_text;

const STYLE: &str = "body{font:16px/1.5 system-ui,sans-serif;max-width:64rem;margin:2rem auto;padding:0 1rem;color:#222}\
    table{border-collapse:collapse;margin:1rem 0;font-variant-numeric:tabular-nums;display:block;overflow-x:auto}\
    caption{text-align:left;font-weight:600;white-space:nowrap}\
    th,td{padding:.2rem .8rem;border-bottom:1px solid #ddd;text-align:left}\
    figure{margin:2rem 0}figure>svg{max-width:100%;height:auto}figcaption{color:#555}\
    .warning{border-left:4px solid #d55e00;background:#fdf1e8;padding:.4rem .8rem}\
    pre{background:#f5f5f5;padding:.8rem;overflow-x:auto}";

/// A report, built from the top down. All text is escaped.
#[derive(Clone, Debug)]
pub struct Page {
    title: String,
    body: String,
}

impl Page {
    /// An empty page.
    pub fn new(title: &str) -> Self {
        Self { title: title.into(), body: String::new() }
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) {
        self.body += &element("h2", text);
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: &str) {
        self.body += &element("p", text);
    }

    /// Adds a paragraph that stands out.
    pub fn warning(&mut self, text: &str) {
        self.body += &format!("<p class=\"warning\">{}</p>\n", encode_text(text));
    }

    /// Adds a table.
    pub fn table(&mut self, caption: &str, header: &[String], rows: &[Vec<String>]) {
        let row =
            |tag, cells: &[String]| format!("<tr>{}</tr>", cells.iter().map(|c| element(tag, c)).collect::<String>());
        let rows: String = rows.iter().map(|cells| row("td", cells)).collect();
        self.body += &format!("<table>{}{}{rows}</table>\n", element("caption", caption), row("th", header));
    }

    /// Adds a figure from the `svg` of a [`Rendered`](crate::Rendered), which is inserted as it is.
    pub fn figure(&mut self, svg: &str, caption: &str) {
        self.body += &format!("<figure>{svg}{}</figure>\n", element("figcaption", caption));
    }

    /// Adds preformatted text, folded away under `summary`.
    pub fn listing(&mut self, summary: &str, text: &str) {
        self.body += &format!("<details>{}{}</details>\n", element("summary", summary), element("pre", text));
    }

    /// Adds another page as a section, headed by its title.
    pub fn append(&mut self, other: &Self) {
        self.heading(&other.title);
        self.body += &other.body;
    }

    /// The finished document.
    pub fn to_html(&self) -> String {
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
             <meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n\
             {}<style>{STYLE}</style></head><body>\n{}{}</body></html>\n",
            element("title", &self.title),
            element("h1", &self.title),
            self.body
        )
    }
}

fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>\n", encode_text(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_any_text_stays_text() {
        let hostile = "<script>";
        let mut page = Page::new(hostile);
        page.heading(hostile);
        page.paragraph(hostile);
        page.warning(hostile);
        page.table(hostile, &[hostile.into()], &[vec![hostile.into()]]);
        page.figure("<svg/>", hostile);
        page.listing(hostile, hostile);
        let html = page.to_html();
        assert_eq!((html.matches(hostile).count(), html.matches("&lt;script&gt;").count()), (0, 11));
    }
}
