//! Which layers are in force, and in what order.

use super::{Layer, Stack, Tier};

impl Stack {
    /// `layers`, each after what it extends, and each only once.
    pub fn expand(&self, layers: impl IntoIterator<Item = usize>) -> Vec<usize> {
        fn visit(stack: &Stack, index: usize, order: &mut Vec<usize>) {
            if let Some(layer) = stack.layers.get(index).filter(|_| !order.contains(&index)) {
                layer.includes.iter().for_each(|included| visit(stack, *included, order));
                order.push(index);
            }
        }
        let mut order = Vec::new();
        layers.into_iter().for_each(|layer| visit(self, layer, &mut order));
        order
    }

    /// The layers in force, earliest first.
    pub fn order(&self) -> Vec<usize> {
        self.order_of(&self.tops, |_| true)
    }

    /// The layers that safety rules go by, until more are trusted.
    pub fn trusted_order(&self) -> Vec<usize> {
        self.order_of(&self.tops_where(Layer::may_loosen_safety), |_| true)
    }

    /// The found layers that pass `keep`, earliest first.
    pub fn tops_where(&self, keep: impl Fn(&Layer) -> bool) -> Vec<usize> {
        self.tops.iter().copied().filter(|top| self.layers.get(*top).is_some_and(&keep)).collect()
    }

    /// The layers that would be in force if only `tops` had been found, and only those that pass
    /// `may_be_root` could leave out the directories above.
    pub(crate) fn order_of(
        &self,
        tops: &[usize],
        may_be_root: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let in_project =
            |top: usize| self.layers.get(top).filter(|layer| layer.tier == Tier::Project);
        let root = tops.iter().enumerate().rev().find_map(|(position, top)| {
            let layer = in_project(*top)?;
            (layer.file.root == Some(true) && may_be_root(*top)).then_some((position, &layer.base))
        });
        let is_above = |position: usize, top: usize| {
            root.zip(in_project(top))
                .is_some_and(|((root, base), layer)| position < root && layer.base != *base)
        };
        let kept =
            tops.iter().copied().enumerate().filter(|(position, top)| !is_above(*position, *top));
        self.expand(kept.map(|(_, top)| top))
    }

    /// The found layers as far as the first one that brings `layer` in.
    pub(crate) fn tops_down_to(&self, layer: usize) -> &[usize] {
        let position = self.tops.iter().position(|top| self.expand([*top]).contains(&layer));
        position.and_then(|position| self.tops.get(..=position)).unwrap_or_default()
    }
}
