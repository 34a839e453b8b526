carat: {min: 0.2, max: 5.01, decimals: 2}
cut: [Fair, Good, Ideal, Premium, Very Good]
color: [D, E, F, G, H, I, J]
clarity: [I1, IF, SI1, SI2, VS1, VS2, VVS1, VVS2]
depth: {min: 43, max: 79, decimals: 1}
table: {min: 43, max: 95, decimals: 1}
price: {min: 326, max: 18823}
