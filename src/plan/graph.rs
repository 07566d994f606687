//! The dependencies of a plan as a graph. Tasks are indexes into `plan.tasks`.

use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use super::{FileScope, PlanDocument, render::positions};

pub struct Graph {
    dependencies: Vec<Vec<usize>>,
    direct_dependents: Vec<Vec<usize>>,
    /// The strongly connected components, each after all that it depends on. One with several tasks is a cycle.
    components: Vec<Vec<usize>>,
    chain_weights: Vec<u32>,
}

impl Graph {
    pub fn new(plan: &PlanDocument) -> Self {
        let positions = positions(&plan.tasks);
        let count = plan.tasks.len();
        let dependencies: Vec<Vec<usize>> = plan
            .tasks
            .iter()
            .map(|task| task.dependencies.iter().filter_map(|id| positions.get(id).copied()).collect())
            .collect();
        let mut direct_dependents = vec![Vec::new(); count];
        let mut graph = DiGraph::<(), ()>::with_capacity(count, count);
        let nodes: Vec<_> = (0..count).map(|_| graph.add_node(())).collect();
        for (task, before) in
            dependencies.iter().enumerate().flat_map(|(task, all)| all.iter().map(move |&before| (task, before)))
        {
            direct_dependents[before].push(task);
            graph.add_edge(nodes[task], nodes[before], ());
        }
        // Kosaraju's algorithm is the one that petgraph runs without recursion, which a long chain would overflow.
        let components: Vec<Vec<usize>> = kosaraju_scc(&graph)
            .into_iter()
            .map(|nodes| nodes.into_iter().map(|node| node.index()).collect())
            .collect();
        let mut chain_weights = vec![0; count];
        for &task in components.iter().rev().flatten() {
            let after = direct_dependents[task].iter().map(|&next| chain_weights[next]).max().unwrap_or(0);
            chain_weights[task] = after + u32::from(plan.tasks[task].complexity);
        }
        Self { dependencies, direct_dependents, components, chain_weights }
    }

    pub fn dependencies(&self, task: usize) -> &[usize] {
        &self.dependencies[task]
    }

    /// Every task that waits for this one, directly or not, in order.
    pub fn dependents(&self, task: usize) -> Vec<usize> {
        let mut reached = vec![false; self.dependencies.len()];
        let mut waiting = vec![task];
        while let Some(next) = waiting.pop() {
            waiting.extend(
                self.direct_dependents[next].iter().filter(|&&other| !std::mem::replace(&mut reached[other], true)),
            );
        }
        (0..reached.len()).filter(|&other| reached[other] && other != task).collect()
    }

    /// The tasks by the length of the longest chain that leads to them. The tasks of a cycle share a level.
    pub fn levels(&self) -> Vec<Vec<usize>> {
        let mut depths: Vec<Option<usize>> = vec![None; self.dependencies.len()];
        let mut levels: Vec<Vec<usize>> = Vec::new();
        for component in &self.components {
            let before = component.iter().flat_map(|&task| &self.dependencies[task]).filter_map(|&task| depths[task]);
            let depth = before.max().map_or(0, |deepest| deepest + 1);
            component.iter().for_each(|&task| depths[task] = Some(depth));
            levels.resize(levels.len().max(depth + 1), Vec::new());
            levels[depth].extend(component);
        }
        levels.iter_mut().for_each(|level| level.sort_unstable());
        levels
    }

    /// The summed complexity of the heaviest chain that starts with this task.
    pub fn chain_weight(&self, task: usize) -> u32 {
        self.chain_weights[task]
    }

    /// The groups of tasks that wait for one another, each in order.
    pub fn cycles(&self) -> Vec<Vec<usize>> {
        let is_cycle = |tasks: &&Vec<usize>| tasks.len() > 1 || self.dependencies[tasks[0]].contains(&tasks[0]);
        let mut cycles: Vec<Vec<usize>> = self.components.iter().filter(is_cycle).cloned().collect();
        cycles.iter_mut().for_each(|cycle| cycle.sort_unstable());
        cycles.sort();
        cycles
    }

    pub(super) fn ancestry(&self) -> Ancestry {
        let count = self.dependencies.len();
        let mut rows = vec![Vec::new(); count];
        for &task in self.components.iter().flatten() {
            let mut row = vec![0_u64; count.div_ceil(64)];
            for &before in &self.dependencies[task] {
                row.iter_mut().zip(&rows[before]).for_each(|(bits, inherited)| *bits |= inherited);
                row[before / 64] |= 1 << (before % 64);
            }
            rows[task] = row;
        }
        Ancestry(rows)
    }
}

/// For each task, a bit for every task that it waits for, directly or not.
pub(super) struct Ancestry(Vec<Vec<u64>>);

impl Ancestry {
    pub fn waits_for(&self, task: usize, other: usize) -> bool {
        self.0[task][other / 64] & (1 << (other % 64)) != 0
    }
}

/// Nobody runs more tasks at once, and counting further would compare every pair.
const WIDEST: usize = 64;

/// How many unfinished tasks could run side by side, going by their dependencies and files.
pub fn width(plan: &PlanDocument) -> usize {
    let mut left = plan.clone();
    left.tasks.retain(|task| !task.status.is_done());
    let side_by_side = |level: Vec<usize>| {
        let mut running: Vec<FileScope> = Vec::new();
        for task in level.into_iter().map(|task| &left.tasks[task]).filter(|task| !task.files.is_empty()) {
            let scope = FileScope::new(&task.files);
            if running.len() < WIDEST && !running.iter().any(|other| other.overlaps(&scope)) {
                running.push(scope);
            }
        }
        running.len().max(1)
    };
    Graph::new(&left).levels().into_iter().map(side_by_side).max().unwrap_or(0)
}
