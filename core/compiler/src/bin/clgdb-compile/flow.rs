//! A function's control flow: the order of its blocks, their dominators, and its loops.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{Block, Op, Value};

pub struct Flow {
    /// The blocks that can run, in reverse postorder.
    pub blocks: Vec<Block>,
    predecessors: FxHashMap<Block, Vec<Block>>,
    /// Each block's immediate dominator. The entry has none.
    dominators: FxHashMap<Block, Block>,
    /// Each block's place in a walk of the dominator tree, up to the end of its subtree.
    subtrees: FxHashMap<Block, Range<usize>>,
    /// Each before those inside it.
    pub loops: Vec<Loop>,
    innermost: FxHashMap<Block, usize>,
}

/// A natural loop.
pub struct Loop {
    pub header: Block,
    pub blocks: FxHashSet<Block>,
    /// An index of the function's loops.
    pub parent: Option<usize>,
}

impl Loop {
    pub fn defines(&self, value: Value) -> bool {
        value.is_instruction() && self.blocks.contains(&value.block())
    }
}

/// The condition of a block's two-way branch, and where it leads if that is true and if it is false.
pub fn two_way_branch(block: Block) -> Option<(Value, Block, Block)> {
    let [yes, no] = block.successors()[..] else { return None };
    (block.terminator().op() != Op::Switch).then(|| (block.terminator().operand(0), yes, no))
}

fn reverse_postorder<T: Copy + Eq + Hash>(entry: T, successors: impl Fn(T) -> Vec<T>) -> Vec<T> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::from_iter([entry]));
    let mut path = vec![(entry, successors(entry))];
    while let Some((block, pending)) = path.last_mut() {
        match pending.pop() {
            Some(next) => path.extend(seen.insert(next).then(|| (next, successors(next)))),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Cooper, Harvey and Kennedy's algorithm, for nodes in reverse postorder.
fn immediate_dominators<T: Copy + Eq + Hash>(
    nodes: &[T],
    predecessors: impl Fn(T) -> Vec<T>,
) -> FxHashMap<T, T> {
    const NONE: usize = usize::MAX;
    let numbers: FxHashMap<T, usize> = nodes.iter().copied().zip(0..).collect();
    let numbered =
        |node: &T| predecessors(*node).iter().filter_map(|from| numbers.get(from).copied()).collect();
    let predecessors: Vec<Vec<_>> = nodes.iter().map(numbered).collect();
    let mut dominators = vec![NONE; predecessors.len()];
    dominators[0] = 0;
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for node in 1..predecessors.len() {
            let common = |mut left: usize, mut right: usize| {
                while left != right {
                    (left, right) = (left.min(right), dominators[left.max(right)]);
                }
                left
            };
            let known = predecessors[node].iter().copied().filter(|from| dominators[*from] != NONE);
            let found = known.reduce(common).unwrap_or(NONE);
            has_changed |= std::mem::replace(&mut dominators[node], found) != found;
        }
    }
    nodes.iter().zip(dominators).skip(1).map(|(node, at)| (*node, nodes[at])).collect()
}

/// `blocks` has each after its dominator.
fn subtrees(blocks: &[Block], dominators: &FxHashMap<Block, Block>) -> FxHashMap<Block, Range<usize>> {
    let mut sizes: FxHashMap<_, _> = blocks.iter().map(|block| (*block, 1)).collect();
    for block in blocks[1..].iter().rev() {
        let own = sizes[block];
        sizes.entry(dominators[block]).and_modify(|size| *size += own);
    }
    let (mut subtrees, mut next_free) = (FxHashMap::default(), FxHashMap::<Block, usize>::default());
    for block in blocks {
        let free = dominators.get(block).and_then(|parent| next_free.get_mut(parent));
        let start = free.map_or(0, |free| std::mem::replace(free, *free + sizes[block]));
        subtrees.insert(*block, start..start + sizes[block]);
        next_free.insert(*block, start + 1);
    }
    subtrees
}

impl Flow {
    pub fn of(function: Value) -> Flow {
        let blocks = reverse_postorder(function.entry_block(), Block::successors);
        let mut predecessors: FxHashMap<_, _> = blocks.iter().map(|block| (*block, Vec::new())).collect();
        for block in &blocks {
            block.successors().iter().for_each(|next| predecessors.entry(*next).or_default().push(*block));
        }
        let dominators = immediate_dominators(&blocks, |block| predecessors[&block].clone());
        let (subtrees, loops, innermost) = (subtrees(&blocks, &dominators), Vec::new(), FxHashMap::default());
        let mut flow = Flow { blocks, predecessors, dominators, subtrees, loops, innermost };
        flow.blocks.clone().into_iter().for_each(|block| flow.add_loop(block));
        flow
    }

    fn add_loop(&mut self, header: Block) {
        let mut pending = self.latches(header);
        if pending.is_empty() {
            return;
        }
        let mut blocks = FxHashSet::from_iter([header]);
        while let Some(block) = pending.pop() {
            if blocks.insert(block) {
                pending.extend(self.predecessors(block));
            }
        }
        let parent = self.loop_of(header);
        self.innermost.extend(blocks.iter().map(|block| (*block, self.loops.len())));
        self.loops.push(Loop { header, blocks, parent });
    }

    /// The blocks that branch back to `header`.
    pub fn latches(&self, header: Block) -> Vec<Block> {
        self.predecessors(header).iter().copied().filter(|from| self.dominates(header, *from)).collect()
    }

    /// Whether the block can run.
    pub fn reaches(&self, block: Block) -> bool {
        self.predecessors.contains_key(&block)
    }

    /// One for each edge.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[&block]
    }

    pub fn dominator(&self, block: Block) -> Option<Block> {
        self.dominators.get(&block).copied()
    }

    pub fn dominates(&self, earlier: Block, later: Block) -> bool {
        let subtrees = self.subtrees.get(&earlier).zip(self.subtrees.get(&later));
        subtrees.map_or(earlier == later, |(outer, inner)| outer.contains(&inner.start))
    }

    /// For each block, the first that every way from it to the function's end passes, if there is one.
    pub fn postdominators(&self) -> FxHashMap<Block, Block> {
        // `None` stands for the end.
        let exits: Vec<_> =
            self.blocks.iter().copied().filter(|block| block.successors().is_empty()).collect();
        let before = |node: Option<Block>| {
            node.map_or(&exits[..], |block| self.predecessors(block)).iter().copied().map(Some).collect()
        };
        let after = |node: Option<Block>| match node.map(Block::successors).unwrap_or_default() {
            blocks if blocks.is_empty() => vec![None],
            blocks => blocks.into_iter().map(Some).collect(),
        };
        let found = immediate_dominators(&reverse_postorder(None, before), after);
        found.into_iter().filter_map(|(block, later)| block.zip(later)).collect()
    }

    /// The index of the innermost loop that holds `block`.
    pub fn loop_of(&self, block: Block) -> Option<usize> {
        self.innermost.get(&block).copied()
    }

    /// The indices of the loops that hold `block`, the outermost first.
    pub fn loops_around(&self, block: Block) -> Vec<usize> {
        let mut around: Vec<_> =
            std::iter::successors(self.loop_of(block), |at| self.loops[*at].parent).collect();
        around.reverse();
        around
    }

    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }

    /// A phi's values, from the blocks that can run.
    pub fn incoming(&self, phi: Value) -> impl Iterator<Item = (Value, Block)> {
        phi.incoming().into_iter().filter(|(_, from)| self.reaches(*from))
    }
}
