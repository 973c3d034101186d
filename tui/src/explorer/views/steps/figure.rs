//! What Steps exports: the numbers behind the picture on screen.

use attnscope_engine::export::{Figure, Shading};
use attnscope_engine::trace::{Cell, Map, Token, names};

use super::arithmetic::Arithmetic;
use super::page::Page;
use super::step::Step;
use super::table::Table;
use super::vector::Vector;
use crate::explorer::scope::Scope;

/// A row a key: its vector where the step makes one, or else its numbers up to this step.
pub fn of_table(scope: &Scope, arithmetic: &Arithmetic, step: Step) -> Figure {
    let (mut labels, keys) = (arithmetic.key_names.clone(), 0..arithmetic.keys().len());
    let by_dimension = |measure, labels: &[String], rows: Vec<Vec<f32>>| {
        let columns = Token::numbered(rows.first().map_or(0, Vec::len));
        let figure = base(scope, step, map(Token::labelled(labels), columns, &rows));
        Figure { measure, axes: ["key", "dimension"], shading: Shading::Signed, ..figure }
    };
    let mut figure = match step {
        Step::Dot => {
            by_dimension("q × k", &labels, keys.map(|key| arithmetic.products(key)).collect())
        }
        Step::Sum => {
            labels.push("output".to_owned());
            let parts = keys.map(|key| arithmetic.weighted(key));
            by_dimension(
                "weight × v",
                &labels,
                parts.chain([arithmetic.shown.output.clone()]).collect(),
            )
        }
        _ => {
            let columns = Table { arithmetic, step, key: scope.key }.columns();
            let row = |key: usize| columns.iter().map(|column| column.values[key]).collect();
            let rows: Vec<_> = keys.map(row).collect();
            let headings = Token::labelled(columns.iter().map(|column| column.name));
            let figure = base(scope, step, map(Token::labelled(labels), headings, &rows));
            Figure { axes: ["key", ""], shading: Shading::ByColumn, ..figure }
        }
    };
    let what_if = arithmetic.what_if();
    let toggles = [
        (what_if.no_scale, "unscaled"),
        (what_if.no_mask, "unmasked"),
        (what_if.f16, "f16"),
        (what_if.int8, "int8"),
    ];
    figure.details.extend(toggles.iter().filter(|(on, _)| *on).map(|(_, name)| name.to_string()));
    figure
}

/// A row a vector.
pub fn of_page(scope: &Scope, page: Page, step: Step) -> Figure {
    let (names, rows): (Vec<_>, Vec<_>) =
        page.rows.into_iter().map(|row| (row.name, row.values)).unzip();
    let columns = Token::numbered(rows.iter().map(Vec::len).max().unwrap_or(0));
    let mut figure = Figure {
        axes: ["vector", "dimension"],
        blank: "past its size",
        shading: Shading::ByRow(rows.iter().map(|row| Vector::alone(row).most).collect()),
        ..base(scope, step, map(Token::labelled(names), columns, &rows))
    };
    figure.details.push("each vector on its own scale".to_owned());
    figure
}

fn map(labels: Vec<Token>, columns: Vec<Token>, rows: &[Vec<f32>]) -> Map {
    Map::from_cells(labels, columns, |row, column| {
        rows[row].get(column).copied().filter(|x| !x.is_nan()).map_or(Cell::Masked, Cell::Value)
    })
}

fn base(scope: &Scope, step: Step, map: Map) -> Figure {
    let (Scope { kind, layer, head, .. }, token) =
        (scope, names(scope.attention().queries()).swap_remove(scope.query));
    let shown = attnscope_engine::export::Shown {
        kind: *kind,
        layer: *layer,
        head: *head,
        lens: Default::default(),
    };
    let figure = Figure::new(&scope.trace, shown, map.into());
    Figure {
        name: format!("{step:?}-{layer}.{head}").to_lowercase(),
        title: format!("{}: {} for \"{token}\"", figure.title, step.names()[1]),
        measure: "value",
        ..figure
    }
}
