import { LabIcon } from '@jupyterlab/ui-components';

/** Tether's icon, in the theme's colour. */
export const tetherIcon = new LabIcon({
  name: 'jupyterlab-tether:icon',
  svgstr:
    '<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">' +
    '<path class="jp-icon3 jp-icon-selectable" fill="#616161" fill-rule="evenodd" ' +
    'd="M9 2h13v5H9zm2 1.75v1.5h1.5v-1.5zM9 8.5h13v5H9zm2 1.75v1.5h1.5v-1.5z' +
    'M14.5 13.5h2V16a4 4 0 0 1-4 4H7.9a3 3 0 1 1 0-2h4.6a2 2 0 0 0 2-2z"/></svg>'
});

/**
 * The image of the Cluster… tile. A tile's image cannot follow the theme, so its grey suits both.
 */
export const CLUSTER_TILE = `data:image/svg+xml,${encodeURIComponent(tetherIcon.svgstr.replaceAll('#616161', '#888'))}`;
