import type { Layout, StepView } from "./wire";

export function Graph({ layout, steps }: { layout: Layout; steps: Map<string, StepView> }) {
  const { width, height, box_width, box_height } = layout;
  const targets = new Set(layout.edges.map((edge) => edge.target));
  const arrows = layout.boxes
    .filter((box) => targets.has(box.name))
    .map((box) => `M${box.x} ${box.y + box_height / 2}l-7 -4v8z`);
  return (
    <div class="anb-graph">
      <svg viewBox={`0 0 ${width} ${height}`} style={{ maxWidth: width, minWidth: width * 0.6 }}>
        <title>The workflow's steps</title>
        <path class="anb-edges" d={layout.segments.join("")} />
        <path class="anb-arrows" d={arrows.join("")} />
        {layout.boxes.map(({ name, x, y }) => (
          <foreignObject key={name} x={x} y={y} width={box_width} height={box_height}>
            <StepBox step={steps.get(name)} />
          </foreignObject>
        ))}
      </svg>
    </div>
  );
}

function StepBox({ step }: { step: StepView | undefined }) {
  if (!step) return null;
  return (
    <div class="anb-step" data-step={step.name} data-status={step.status} title={step.note}>
      <div class="anb-title">
        <b>{step.name}</b>
        <span>{step.time}</span>
      </div>
      <div>{step.kind}</div>
      <div>{step.note}</div>
      {step.progress !== null && (
        <div class="anb-bar" style={{ width: `${step.progress * 100}%` }} />
      )}
    </div>
  );
}
