//! The dependency graph, drawn as `git log --graph` draws history: a row for each task, and a lane that runs down
//! from it to the last task that waits for it.

use super::task::{after, mark};
use crate::{
    plan::{Graph, PlanDocument, PlanTask},
    tui::{
        look::{
            text::{Row, span, spread},
            theme::{MUTED, PLAIN},
        },
        markdown,
    },
};

pub fn rows(plan: &PlanDocument, width: usize) -> Vec<Row> {
    let graph = Graph::new(plan);
    let order = graph.levels().concat();
    let mut waiting = vec![0_usize; plan.tasks.len()];
    order.iter().flat_map(|&task| graph.dependencies(task)).for_each(|&task| waiting[task] += 1);

    // Each lane holds the task that it comes from.
    let mut lanes: Vec<Option<usize>> = Vec::new();
    let mut drawn = Vec::new();
    for &task in &order {
        let needs = |lane: &Option<usize>| lane.is_some_and(|from| graph.dependencies(task).contains(&from));
        let joined: Vec<usize> = (0..lanes.len()).filter(|&lane| needs(&lanes[lane])).collect();
        graph.dependencies(task).iter().for_each(|&from| waiting[from] -= 1);
        let ends = |lane: &usize| lanes[*lane].is_some_and(|from| waiting[from] == 0);
        let own = joined.iter().copied().find(ends).or_else(|| lanes.iter().position(Option::is_none));
        let own = own.unwrap_or(lanes.len());
        lanes.resize(lanes.len().max(own + 1), None);
        let (left, right) = (own.min(*joined.first().unwrap_or(&own)), own.max(*joined.last().unwrap_or(&own)));

        let mut row = Row::new();
        for (lane, from) in lanes.iter_mut().enumerate() {
            let goes_on = from.is_some_and(|from| waiting[from] > 0);
            row.push(match (joined.contains(&lane), goes_on) {
                _ if lane == own => span(mark(&plan.tasks[task].status).content.trim_end().to_owned(), PLAIN),
                (true, true) if lane == left => span("├", MUTED),
                (true, true) if lane == right => span("┤", MUTED),
                (true, true) => span("┼", MUTED),
                (true, false) if lane == right => span("╯", MUTED),
                (true, false) => span("┴", MUTED),
                (false, true) => span("│", MUTED),
                (false, false) => span(if (left..right).contains(&lane) { "─" } else { " " }, MUTED),
            });
            row.push(span(if (left..right).contains(&lane) { "─" } else { " " }, MUTED));
            *from = if lane == own { Some(task) } else { *from }.filter(|&from| waiting[from] > 0);
        }
        // Lanes past this would leave no room for the titles, which name the dependencies too.
        row.truncate(width / 3);
        drawn.push((row, &plan.tasks[task]));
    }
    let widest = drawn.iter().map(|(row, _)| row.len()).max().unwrap_or(0);
    let with_title = |(mut row, task): (Row, &PlanTask)| {
        row.resize(widest, span(" ", PLAIN));
        row.push(span(format!("{} ", task.order), MUTED));
        row.extend(markdown::inline(&task.title, PLAIN));
        spread(row, Row::from_iter(after(plan, task).map(|after| span(after, MUTED))), width)
    };
    drawn.into_iter().map(with_title).collect()
}
