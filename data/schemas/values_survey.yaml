year: {min: 1980, max: 2020}
age: {min: 16, max: 110, missing: true}
collegeed: {categories: [0, 1], missing: true}
female: {categories: [0, 1], missing: true}
unemployed: {categories: [0, 1], missing: true}
ideology: {min: 1, max: 10, missing: true}
satisfinancial: {min: 1, max: 10, missing: true}
postma4: {min: -1, max: 1, missing: true}
cai: {min: -2, max: 2}
trustmostpeople: {categories: [0, 1], missing: true}
godimportant: {min: 1, max: 10, missing: true}
respectauthority: {min: -1, max: 1, missing: true}
nationalpride: {categories: [0, 1], missing: true}
aj: {min: 1, max: 10, missing: true}
