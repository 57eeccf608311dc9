//! Paints a figure's SVG, which holds only plain colours and upright frames.
//!
//! resvg would clip each frame by blending a masked layer, which takes longer than the drawing. Here a frame is cut
//! out, painted and put back.

use resvg::tiny_skia::{FillRule, IntRect, Paint, Pixmap, Transform};
use resvg::usvg::{self, Group, Node, Opacity, Path};

/// Paints what falls on `pixels`. `None` if the figure holds anything else.
///
/// plotters gives an opacity only to single shapes, so a group's can be handed down to its paths.
pub(crate) fn paint(group: &Group, transform: Transform, opacity: Opacity, pixels: &mut Pixmap) -> Option<()> {
    let (transform, opacity) = (transform.pre_concat(group.transform()), opacity * group.opacity());
    let Some(clip) = group.clip_path() else { return paint_children(group, transform, opacity, pixels) };
    let frame = clip.root().bounding_box()?.transform(transform)?.round()?;
    let Some(frame) = frame.intersect(&IntRect::from_xywh(0, 0, pixels.width(), pixels.height())?) else {
        return Some(());
    };
    let mut inside = pixels.clone_rect(frame)?;
    paint_children(group, transform.post_translate(-frame.x() as f32, -frame.y() as f32), opacity, &mut inside)?;
    let (width, inner_width) = (pixels.width() as usize, inside.width() as usize);
    let rows = pixels.pixels_mut().chunks_mut(width).skip(frame.y() as usize);
    for (row, inner) in rows.zip(inside.pixels().chunks(inner_width)) {
        row[frame.x() as usize..][..inner_width].copy_from_slice(inner);
    }
    Some(())
}

fn paint_children(group: &Group, transform: Transform, opacity: Opacity, pixels: &mut Pixmap) -> Option<()> {
    group.children().iter().try_for_each(|node| match node {
        Node::Group(group) => paint(group, transform, opacity, pixels),
        Node::Text(text) => paint(text.flattened(), transform, opacity, pixels),
        Node::Path(path) => paint_path(path, transform, opacity, pixels),
        Node::Image(_) => None,
    })
}

fn paint_path(path: &Path, transform: Transform, of_group: Opacity, pixels: &mut Pixmap) -> Option<()> {
    let reach = path.stroke().map_or(0.0, |stroke| stroke.width().get());
    let bounds = path.data().bounds().outset(reach, reach)?.transform(transform)?;
    if bounds.bottom() < 0.0 || bounds.top() > pixels.height() as f32 {
        return Some(());
    }
    let plain = |paint: &usvg::Paint, opacity: Opacity| {
        let usvg::Paint::Color(color) = paint else { return None };
        let mut paint = Paint { anti_alias: path.rendering_mode().use_shape_antialiasing(), ..Paint::default() };
        paint.set_color_rgba8(color.red, color.green, color.blue, (opacity * of_group).to_u8());
        Some(paint)
    };
    if let Some(fill) = path.fill().filter(|_| path.data().bounds().to_non_zero_rect().is_some()) {
        let rule = if fill.rule() == usvg::FillRule::EvenOdd { FillRule::EvenOdd } else { FillRule::Winding };
        pixels.fill_path(path.data(), &plain(fill.paint(), fill.opacity())?, rule, transform, None);
    }
    if let Some(stroke) = path.stroke() {
        let paint = plain(stroke.paint(), stroke.opacity())?;
        pixels.stroke_path(path.data(), &paint, &stroke.to_tiny_skia(), transform, None);
    }
    Some(())
}
