//! Jupyter notebooks.

use serde_json::{Value, json};

use super::desk::Desk;

/// As Jupyter writes it.
const NOTEBOOK: &str = r##"{
 "cells": [
  {
   "cell_type": "markdown",
   "id": "a1",
   "metadata": {},
   "source": [
    "# Caf\u00e9"
   ]
  },
  {
   "cell_type": "code",
   "execution_count": 3,
   "id": "b2",
   "metadata": {},
   "outputs": [
    {"output_type": "stream", "name": "stdout", "text": ["2\n"]},
    {"output_type": "display_data", "metadata": {}, "data": {"image/png": "AAAA", "text/plain": "<Figure>"}},
    {"output_type": "error", "ename": "KeyError", "evalue": "'x'", "traceback": []}
   ],
   "source": "print(1 + 1)"
  }
 ],
 "metadata": {"rate": 1e-05},
 "nbformat": 4,
 "nbformat_minor": 5
}
"##;

fn desk(notebook: &str) -> Desk {
    let desk = Desk::with("");
    std::fs::write(desk.root.join("n.ipynb"), notebook).unwrap();
    desk
}

#[test]
fn a_notebook_reads_as_cells_and_text_outputs() {
    let text = desk(NOTEBOOK).call("read_file", json!({"path": "n.ipynb"})).content;
    assert!(
        text.contains("--- cell 1 (markdown) ---\n# Café\n--- cell 2 (code) ---\nprint(1 + 1)\n--- output ---\n2\n"),
        "{text}"
    );
    assert!(text.contains("[image/png]\n<Figure>") && text.contains("KeyError: 'x'") && !text.contains("AAAA"));
}

#[test]
fn replacing_a_cell_clears_its_outputs_and_keeps_every_other_byte() {
    let desk = desk(NOTEBOOK);
    desk.call("notebook_edit", json!({"path": "n.ipynb", "cell": 2, "source": "x = 1\nx"}));
    let cell = "null,\n   \"id\": \"b2\",\n   \"metadata\": {},\n   \"outputs\": [],\n   \"source\": [\n    \"x = 1\\n\",\n    \"x\"\n   ]";
    let (start, end) = (NOTEBOOK.find("3,").unwrap(), NOTEBOOK.find("\n  }\n ]").unwrap());
    assert_eq!(desk.read("n.ipynb"), [&NOTEBOOK[..start], cell, &NOTEBOOK[end..]].concat());
}

#[test]
fn a_cell_that_is_inserted_and_deleted_leaves_no_trace() {
    let one_line = serde_json::from_str::<Value>(NOTEBOOK).unwrap().to_string();
    let windows = format!("\u{FEFF}{}", NOTEBOOK.replace('\n', "\r\n"));
    for (notebook, places) in
        [(NOTEBOOK, 3), (&windows, 3), (&one_line, 3), ("{\n \"cells\": [],\n \"nbformat_minor\": 5\n}", 1)]
    {
        let desk = desk(notebook);
        for cell in 1..=places {
            desk.call(
                "notebook_edit",
                json!({"path": "n.ipynb", "cell": cell, "action": "insert", "type": "markdown", "source": "new"}),
            );
            let text = desk.read("n.ipynb").to_string();
            let new = &serde_json::from_str::<Value>(text.trim_start_matches('\u{FEFF}')).unwrap()["cells"][cell - 1];
            assert!(new["source"] == json!(["new"]) && new["id"].is_string() && new.get("outputs").is_none(), "{new}");
            desk.call("notebook_edit", json!({"path": "n.ipynb", "cell": cell, "action": "delete"}));
            assert_eq!(desk.read("n.ipynb"), notebook);
        }
    }
}

#[test]
fn a_wrong_cell_or_a_broken_notebook_changes_nothing() {
    let (whole, broken) = (desk(NOTEBOOK), desk("{\"cells\": ["));
    assert!(
        whole
            .failure("notebook_edit", json!({"path": "n.ipynb", "cell": 0, "source": ""}))
            .contains("2 cells, counted from 1")
    );
    assert!(whole.failure("notebook_edit", json!({"path": "n.ipynb", "cell": 1})).contains("`source` is missing"));
    assert!(
        broken.failure("notebook_edit", json!({"path": "n.ipynb", "cell": 1, "source": ""})).contains("not a notebook")
    );
    assert_eq!(broken.call("read_file", json!({"path": "n.ipynb"})).content, "{\"cells\": [");
    assert_eq!(whole.read("n.ipynb"), NOTEBOOK);
}

#[test]
fn the_data_of_a_plot_is_never_parsed() {
    // The parser of values refuses such a number, and would need sixty times the size of a list of them.
    let desk = desk(&NOTEBOOK.replace(r#""image/png": "AAAA""#, r#""application/json": [1e999]"#));
    assert!(desk.call("read_file", json!({"path": "n.ipynb"})).content.contains("[application/json]\n<Figure>"));
    desk.call("notebook_edit", json!({"path": "n.ipynb", "cell": 2, "source": "pass"}));
    assert!(!desk.read("n.ipynb").to_string().contains("1e999"));
}
