"""The numbered results of the ORNN paper: what is printed, and what would have to change."""

from theory.papers.paper import Numbered

_F = r"\Vert f\Vert_\infty"
_LOG_CK = r"\log\frac{4^{k+1}\Vert g\Vert_{C^k}}{\varepsilon}"
_TAIL = rf"C_1\left(\frac{{1}}{{\delta}}\right)^{{C_2}}\exp\left(-\frac{{2s\delta^2}}{{(9n)^2{_F}^4}}\right)"
_NOISE = r"L^2c_0^{2L}\exp(%s)\,n^2\sigma^2"
_L_R0 = (
    rf"\mathcal{{L}}_{{r,0}} = \min\left(4n{_F}^2,\ 2\varepsilon_0^2 + 2\alpha R_0 + 2"
    + _NOISE % r"2\varepsilon_0^2/\alpha + 2R_0"
    + r"\right) \quad (142), \qquad \mathcal{R}_0 = \mathcal{L}_{r,0}/\alpha \quad (144)"
)
_REFERENCE = r"e^{8R_0}(1 + R_0^2\alpha^{-1/2})"
_NEW_PROOF = "None in the statement. The printed proof has gaps, and another one works for small δ."
_IN_THETA = "Ask for θ₀ in Θ in Definition 4.1."

NUMBERED = (
    Numbered(
        "theorem-2.1",
        place="section 2.4",
        setting="Take r and ε in (0, 1), and a vector v with ‖v‖ ≤ 1. The function q is holomorphic on a "
        "disc of radius above 1 + r about 0, and g: ℝⁿ → ℝᵐ has k ≥ 1 continuous derivatives on the ball of "
        "radius 2. Neither exceeds 1 in size. For some C = C(k, n, r), a general network H_θ of depth L, "
        "level K and width W then meets these bounds, where ℬ is the unit ball of matrices.",
        printed=(
            r"H(X) = g(v^\top q(X)), \qquad \Vert H - H_\theta\Vert_{C(\mathcal{B}^{n\times "
            r"n};\mathbb{R}^m)} "
            r"\leq \varepsilon \quad (41), \qquad L \leq L_0,\ K = 2,\ W \leq W_0",
            rf"L_0 = C\left(\log\frac{{4\Vert g\Vert_{{C^1}}}}{{r\varepsilon}} + {_LOG_CK} + "
            rf"1\right) \quad (42)",
            r"W_0 = Cmn\left(\frac{\varepsilon}{4^{k+1}\Vert g\Vert_{C^k}}\right)^{-n/k}"
            rf"\left({_LOG_CK} + 1\right) \quad (43)",
        ),
        change="None, with (42) and (43) read as rates for small ε.",
    ),
    Numbered(
        "theorem-2.2",
        place="section 2.4",
        setting="Take ε in (0, 1), ‖v‖ ≤ 1, and J pairs qⱼ, gⱼ like those of Theorem 2.1, with m = n. Some "
        "network H_θ of depth JL₀ and width W₀, with the sizes (42) and (43), then meets (60).",
        printed=(
            r"H(X) = g_J(q_J(X) \cdots g_2(q_2(X)\,g_1(v^\top q_1(X))) \cdots) \quad (59)",
            r"\Vert H - H_\theta\Vert_{C(\mathcal{B}^{n\times n};\mathbb{R}^n)} \leq "
            r"C'\varepsilon \quad (60), "
            r"\qquad C' = C'(k, n, r, J)",
        ),
        change="Let C′ depend on the C¹ norms of the gⱼ, or give a proof.",
        unsettled="whether C′ can be independent of the gⱼ",
    ),
    Numbered(
        "theorem-2.3",
        place="section 2.4",
        setting="𝒵 is a compact set of n × n matrices. ℱ^(n,K) holds the general networks (14)-(15) of "
        "width n and level K, with any depth and any parameters.",
        printed=(
            r"\mathcal{F}^{(n,K)} \text{ is dense in } C(\mathcal{Z};\mathbb{R}^n) \text{ for } K = 2n + 1",
        ),
        change="None in the statement. In the proof, keep the output weights of (65) outside the ReLU.",
    ),
    Numbered(
        "theorem-2.4",
        place="section 2.5",
        setting="The h_ℓ are the states of a network. For each ℓ there are countably many polynomial "
        "regions Uᵢ, which Definition 2.4 makes open sets that are locally cut out by inequalities (P(X)v)₁ "
        "> 0, with the three properties below. Operator polynomials P are those of Definition 2.3, (73).",
        printed=(
            r"\text{1. } U^\ell_i \cap U^\ell_j = \emptyset \text{ for } i \neq j, \quad "
            r"\bigcup_i \overline{U^\ell_i} = \mathbb{R}^{n\times n} \qquad "
            r"\text{2. a ball meets finitely many } U^\ell_i",
            r"\text{3. on } U^\ell_i,\ h_\ell(X) = P(X)h_0 \text{ for an operator polynomial } P "
            r"\text{ of degree at most } \ell",
            r"P(X) = A_{00} + \sum_{j=1}^d A_{j0}\prod_{k=1}^j(XA_{jk}) \quad (73)",
        ),
        change="Allow sums of products in Definition 2.3. In part 3, drop the words about h₀, or ask for "
        "h₀ ≠ 0.",
        parts=("part-1", "part-2"),
    ),
    Numbered(
        "lemma-3.1",
        place="section 3.4.1",
        setting="f_θ is a basic network (9)-(10) with leaky ReLUs, ‖h₀‖ ≤ 1 and ‖X‖ ≤ 1. The constant c₀ ≥ "
        "1 bounds each layer's fixed matrices and biases, (33), and ℛ is the regulariser (92). Kₚ is the "
        "local Lipschitz constant of f_θ(X) in the vector θₚ. P₁ indexes the factor vectors and P₂ the "
        "biases, (35), and θ_(p)′ is the other factor of the same product in (31)-(32).",
        printed=(
            r"K^{\ell,i}_p \leq c_0^{L+1}\Vert\theta^{\ell,i}_{(p)'}\Vert\exp(\mathcal{R}(\theta)) "
            r"\text{ for } (\ell,i,p) \in P_1 \quad (108)",
            r"K^{\ell,i}_p \leq c_0^{L+1}\exp(\mathcal{R}(\theta)) \text{ for } (\ell,i,p) \in "
            r"P_2 \quad (109)",
        ),
    ),
    Numbered(
        "lemma-3.2",
        place="section 3.4.2",
        setting="f_θ is a basic network with θ in Θ, so that none of its vectors is longer than 1, (106). "
        "The constant c₀ ≥ 1 is that of (33), ℛ is the regulariser (92), and Lip is the Lipschitz constant "
        "in X.",
        printed=(r"\mathrm{Lip}(f_\theta) \leq Lc_0^L\exp(\mathcal{R}(\theta)) \quad (121)",),
        change="None, with ‖h₀‖ ≤ 1 as in Lemma 3.1.",
    ),
    Numbered(
        "lemma-4.1",
        place="section 4.2.1",
        setting="ℒr(θ, τ₀) is the expected squared error of the truncated network on noise-free data, plus "
        "αℛ(θ), and θ₀* minimises it over Θ, (135). Some network θ₀ with ℛ(θ₀) = R₀ is within ε₀ of the "
        "target f, (132)-(133). If none is known, 𝒦₀ is the first of its two terms.",
        printed=(
            r"\mathcal{L}_r(\theta^*_0, \tau_0) \leq \mathcal{K}_0 \quad (137), \qquad "
            rf"\mathcal{{K}}_0 = \min(4n{_F}^2,\ \varepsilon_0^2 + \alpha R_0) \quad (138)",
        ),
        change=_IN_THETA,
    ),
    Numbered(
        "lemma-4.2",
        place="section 4.2.2",
        setting="θ₀*, ε₀ and R₀ are as in Lemma 4.1. Under τ, the data carry noise whose mean square "
        "Frobenius norm is n²σ², (127). If no reference network is known, ℒr,0 is the first of its two "
        "terms, (143).",
        printed=(r"\mathcal{L}_r(\theta^*_0, \tau) \leq \mathcal{L}_{r,0} \quad (147)", _L_R0),
        change=f"For n ≤ 5, write 2(1 + √n)² for 4n. {_IN_THETA}",
    ),
    Numbered(
        "lemma-4.3",
        place="section 4.2.3",
        setting="θ* minimises the regularised expected loss ℒr(θ, τ) on noisy data over Θ, (159). The "
        "intrinsic error is that loss without the penalty, (158). The reference network θ₀ is as in Lemma "
        "4.1.",
        printed=(
            r"\mathcal{L}_r(\theta^*, \tau) \leq \mathcal{L}_{r,0} \quad (160), \qquad "
            r"\mathcal{R}(\theta^*) \leq \mathcal{R}_0 \quad (161), \qquad "
            r"\mathcal{G}_{intrinsic}(\theta^*) \leq \mathcal{L}_{r,0} \quad (162)",
            _L_R0,
        ),
        change=_IN_THETA,
    ),
    Numbered(
        "proposition-4.4",
        place="section 4.3",
        setting="M is the noisy measurement and y the target. Among the truncated general networks of depth "
        "L and level K whose vectors have norms of at most 1, θ*_(L,K) has the least expected squared "
        "error, (166). There is no penalty.",
        printed=(
            r"\lim_{L\to\infty}\bar{f}_{\theta^*_{(L,K)}}(\mathbf{M}) = \mathbb{E}(\mathbf{y} "
            r"\mid \mathbf{M}) "
            r"\text{ in } L^2, \text{ for } K = 2n + 1 \quad (167)",
        ),
        change="None in the statement. It needs the density that Remark 7 asserts for bounded weights. Our "
        "proof assumes that, and the construction behind it is tested.",
    ),
    Numbered(
        "lemma-5.1",
        place="section 5.1",
        setting="Some network with regulariser R₀ is within ε₀ of the target, (132)-(133). The weight of "
        "the penalty is α, the noise level is σ, and ℛ₀ caps the regulariser during training, (175).",
        printed=(
            r"\alpha \geq \frac{1}{R_0}\left(\varepsilon_0^2 + "
            r"L^2c_0^{2L}\exp(4R_0)\,n\sigma^2\right) \quad (181) "
            r"\quad\Longrightarrow\quad \mathcal{R}_0 \leq 4R_0 \quad (182)",
            _L_R0,
        ),
        change="Write n² for n in (181).",
    ),
    Numbered(
        "theorem-5.2",
        place="section 5.2",
        setting="θ(S) minimises the regularised loss on a training set S, among the θ in Θ with ℛ(θ) ≤ ℛ₀, "
        "(176)-(177). 𝒩₁ counts the factor vectors that are not zero, (184).",
        printed=(
            r"\mathcal{N}_1(\theta(S)) \leq "
            r"\frac{2Lc_0^L\mathcal{R}_0^{3/2}}{\alpha^{1/2}}\exp(2\mathcal{R}_0) "
            r"\quad (185)",
            _L_R0,
        ),
        change="Keep in (176) the bound ℒr,0 on the regularised training loss, which the text before (175) "
        "announces. Or put that loss into (185).",
    ),
    Numbered(
        "lemma-5.3",
        place="section 5.2",
        setting="Θ(N₀, ℛ₀) holds the θ in Θ with ℛ(θ) ≤ ℛ₀ and at most N₁ nonzero factor vectors, (195), "
        "where N₁ is the bound (185) rounded down. For each ρ in (0, ℛ₀), some finite set Θρ has the size "
        "(199). Every θ in Θ(N₀, ℛ₀) has a member θ̂ of Θρ that meets (200) for all ‖X‖ ≤ 1.",
        printed=(
            r"\#(\Theta_\rho) \leq 3^{N_0n}M_0(\mathcal{R}_0/\rho)^{N_0n} \quad (199)",
            r"\Vert\bar{f}_\theta(X) - \bar{f}_{\hat\theta}(X)\Vert \leq "
            r"2Lc_0^L\rho(\mathcal{R}_0 + 2L)\exp(2\mathcal{R}_0) \quad (200)",
            r"N_0 = N_1 + 2L + 1 \quad (194), \qquad M_0 = \binom{\#P_1}{N_1} \quad (198)",
        ),
        change="Cover the biases too: write 1 + 4(ℛ₀ + L)/ρ for 3ℛ₀/ρ, or ask for ℛ₀ ≥ 1/(L c₀). "
        "Cap N₁ at 8nL.",
    ),
    Numbered(
        "lemma-5.4",
        place="section 5.3",
        setting="Z₁, …, Z_N are independent copies of a variable Z with values in [0, Zmax], and 0 < δ < "
        "min(E[Z], Zmax − E[Z]).",
        printed=(
            r"\mathbb{P}\left[\left\vert\frac{1}{N}\sum_{i=1}^N Z_i - \mathbb{E}[Z]\right\vert "
            r"\leq \delta\right] "
            r"\geq 1 - 2\exp(-2N\delta^2Z_{\max}^{-2}) \quad (205)",
        ),
    ),
    Numbered(
        "theorem-5.5",
        place="section 5.3",
        setting="A basic network of width n and depth L, truncated at m = ‖f‖∞, is trained on s independent "
        "pairs S. 𝒢(S) is the distance between its training loss and its expected loss, (204). Part (i) is "
        "(206) with (207) and (208), for every α and all sufficiently small δ > 0. Part (ii) has the "
        "constants (210) and (211). It needs a network θ₀ in Θ(N₀, ℛ₀) with regulariser R₀ ≥ 1 that is "
        "within ε₀ of f, and an α that meets (209).",
        printed=(
            rf"\mathbb{{P}}[\mathcal{{G}}(\mathbf{{S}}) \leq 2\delta] \geq 1 - {_TAIL} \quad (206)",
            rf"C_1 = \exp\left(164n^{{3/2}}L^2c_0^{{L+1}}(1 + "
            rf"{_F})\exp(4\mathcal{{L}}_{{r,0}}/\alpha)\right) "
            r"\quad (207), \qquad C_2 = 4nLc_0^L\exp(3\mathcal{L}_{r,0}/\alpha) \quad (208)",
            rf"\alpha \geq \frac{{1}}{{R_0}}\left(\varepsilon_0^2 + 2{_NOISE % '4R_0'}\right) \quad (209)",
            rf"C_1 \leq 2\exp\left(n^{{3/2}}2^{{10}}(1 + {_F})(1 + R_0)L^3c_0^{{L+1}}{_REFERENCE}\right) "
            rf"\quad (210), \qquad C_2 \leq 16nLc_0^L{_REFERENCE} \quad (211)",
        ),
        change=_NEW_PROOF,
        parts=("ii",),
        variants=("repaired", "finite-class", "nearest-centre"),
    ),
    Numbered(
        "theorem-5.6",
        place="section 5.4",
        setting="The setting and the constants of both parts are those of Theorem 5.5. 𝒢opt(S) is the "
        "distance between the regularised expected losses of the trained θ(S) and of the best parameters θ* "
        "in Θ(N₀, ℛ₀), (227) and (230). Part (ii) also has (234).",
        printed=(
            rf"\mathbb{{P}}[\mathcal{{G}}_{{opt}}(\mathbf{{S}}) \leq 6\delta] \geq 1 - 2{_TAIL} \quad (231)",
            r"\mathbb{P}\left[\mathbb{E}\Vert\bar{f}_{\theta(\mathbf{S})}(\mathbf{M}) - \mathbf{y}\Vert^2 "
            rf"\leq 6\delta + 4\varepsilon_0^2 + 2\alpha R_0 + 2{_NOISE % '8R_0'}\right] \geq 1 - 2{_TAIL} "
            r"\quad (234)",
        ),
        change=_NEW_PROOF,
        parts=("ii",),
        variants=("repaired", "finite-class"),
    ),
    Numbered(
        "lemma-6.1",
        place="section 6",
        setting="K is a compact set of complex numbers that avoids 0 and has a connected complement. U "
        "holds the orthogonally diagonalisable matrices with all their eigenvalues in K.",
        printed=(
            r"\sup_{X \in U}\Vert p_j(X) - X^{-1}\Vert \to 0 \text{ for some operator polynomials } p_j",
        ),
    ),
    Numbered(
        "lemma-6.2",
        place="section 6",
        setting="U holds the real symmetric matrices that are definite and diagonally dominant, with ‖X‖ ≤ "
        "1 and ‖X⁻¹‖ ≤ 1/ϵ. Some network f and some vector h ≠ 0 meet (270) on all of U, where X > 0 means "
        "positive definite.",
        printed=(r"f(X) = Xh \text{ for } X > 0, \qquad f(X) = 0 \text{ for } X < 0 \quad (270)",),
    ),
    Numbered(
        "theorem-6.3",
        place="section 6",
        setting="On the set U of Lemma 6.2, some network f has this form, where p₁ and p₂ are operator "
        "polynomials applied to h₀.",
        printed=(r"f(X) = p_1(X) \text{ for } X > 0, \qquad f(X) = p_2(X) \text{ for } X < 0",),
        change="None in the statement. The network of the proof cannot choose the constant terms.",
    ),
)
