//! The README's bar chart.

use std::fmt::Write;

const SERIES: [(&str, &str); 2] = [("nidsd", "#1f6feb"), ("Suricata", "#8b949e")];
const LONGEST_BAR: f64 = 380.0;
const ROW_HEIGHT: usize = 48;

/// Each row is a label and the rates of the two series.
pub fn draw(rows: &[(String, [f64; 2])]) -> String {
    let scale = LONGEST_BAR / rows.iter().flat_map(|(_, rates)| *rates).fold(0.0, f64::max);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='620' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='10' y='22' font-weight='bold'>Gbit/s under ET Open, on one core unless stated</text>\n",
        44 + ROW_HEIGHT * rows.len()
    );
    for ((label, rates), top) in rows.iter().zip((40..).step_by(ROW_HEIGHT)) {
        let _ = writeln!(svg, "<text x='110' y='{}' text-anchor='end'>{label}</text>", top + 22);
        for ((rate, (name, colour)), y) in rates.iter().zip(SERIES).zip([top, top + 19]) {
            let width = rate * scale;
            let _ = writeln!(svg, "<rect x='120' y='{y}' width='{width:.0}' height='17' fill='{colour}'/>");
            let _ = writeln!(svg, "<text x='{:.0}' y='{}'>{name} {rate:.2}</text>", 126.0 + width, y + 13);
        }
    }
    svg + "</svg>\n"
}
