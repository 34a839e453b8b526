age: {min: 18, max: 100}
weight: {min: 30, max: 200, decimals: 1, missing: true}
seen: {min: 2020-01-01, max: 2022-12-31}
ward: {categories: [east, west, north], missing: true}
stay: {min: 0, max: 60}
