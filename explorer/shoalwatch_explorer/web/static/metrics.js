// What is measured in each window of a tank or a dense school, by the server's names.

/** @type {Record<string, string>} */
export const METRIC_TITLES = {
  speed_bl_s: "Speed (body lengths/s)",
  fish: "Fish in view",
  activity: "Activity (grey levels)",
  rel_home_range: "Home range (share of the tank)",
  rel_core_area: "Core area (share of the tank)",
  core_ratio: "Core area over home range",
  groups: "Groups in the core area",
  polarisation: "Polarisation (0 to 1)",
  nearest_neighbour_bl: "Nearest neighbour (body lengths)",
  inlet_share: "Share near the inlet",
  wall_share: "Share near the wall",
  surface_share: "Share near the surface",
  height: "Height (0 to 1)",
  motionless: "Motionless fish",
  centre_x: "Centre, across",
  centre_y: "Centre, down",
  adca: "ADCA",
  cac: "CAC",
  circularity: "Circularity",
  length_cm: "Length (cm)",
  speed_cm_s: "Speed (cm/s)",
  home_range_cm2: "Home range (cm²)",
  core_area_cm2: "Core area (cm²)",
  fish_at_least: "Fish in view, at least (dense school)",
  flow_widths_s: "School's flow (picture widths/s)",
  alignment: "School's alignment (0 to 1)",
  school_cover: "School's cover (share of the picture)",
  school_height: "School's height (0 to 1)",
  school_across: "School's centre, across",
};

/** @param {string} metric */
export function metricTitle(metric) {
  return METRIC_TITLES[metric] ?? metric;
}
